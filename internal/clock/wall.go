package clock

import "time"

func wall() time.Time { return time.Now().Round(0) }
