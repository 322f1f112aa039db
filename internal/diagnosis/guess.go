package diagnosis

import (
	"regexp"
	"strings"
)

// faultName is how detectors name a condition that is bad when True.
var faultName = regexp.MustCompile(`(?:Problem|Pressure|Error|Unhealthy|Failure|Failed|Offline|Unavailable|Hung|Read[Oo]nly)(?:s?$|[A-Z])`)

// subjects tell from such a name what has failed. The first that matches counts.
var subjects = []struct {
	name  *regexp.Regexp
	cause Cause
}{
	{regexp.MustCompile(`(?i)gpu|nvidia|xid`), GPUFault},
	{regexp.MustCompile(`Read[Oo]nly`), FilesystemReadOnly},
	{regexp.MustCompile(`Inode`), InodesExhausted},
	{regexp.MustCompile(`(?:Storage|Disk)Pressure`), DiskFull},
	{regexp.MustCompile(`Memory(?:Problem|Pressure)`), MemoryPressure},
	{regexp.MustCompile(`PID|Thread`), PIDExhausted},
	{regexp.MustCompile(`Conntrack`), ConntrackFull},
	{regexp.MustCompile(`NTP|Chrony|Clock`), ClockUnsynced},
	{regexp.MustCompile(`^(?:CRI|Containerd|Dockerd?)(?:Problem|Unhealthy)`), RuntimeDown},
}

// guessSignal makes a row for a condition that no table holds. It has no cause unless the message or the name reads like a fault.
func guessSignal(name, message string) *conditionSignal {
	return &conditionSignal{name: name, cause: guessCause(name, message), traits: guessed}
}

func guessCause(name, message string) Cause {
	if s := signalOfText(strings.ToLower(message)); s != nil && s.cause != "" && s.marks == 0 {
		return s.cause
	}
	if !faultName.MatchString(name) {
		return ""
	}
	for _, subject := range subjects {
		if subject.name.MatchString(name) {
			return subject.cause
		}
	}
	return Unknown
}
