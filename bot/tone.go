package bot

// Tone is how a message should strike its reader. It picks the symbol.
type Tone string

// The tones.
const (
	ToneAlarm   Tone = "alarm"
	ToneAsk     Tone = "ask"
	ToneWorking Tone = "working"
	ToneWaiting Tone = "waiting"
	ToneDone    Tone = "done"
	ToneFailed  Tone = "failed"
	ToneWell    Tone = "well"
	ToneOver    Tone = "over"
)

var emojis = map[Tone]string{
	ToneAlarm: "🔴", ToneAsk: "🟡", ToneWorking: "🔧", ToneWaiting: "⏳",
	ToneDone: "☑️", ToneFailed: "❌", ToneWell: "✅", ToneOver: "⚪",
}

func (t Tone) emoji() string { return emojis[t] }
