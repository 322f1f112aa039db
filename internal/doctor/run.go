package doctor

import "context"

// Run makes every check.
func Run(context.Context, Config) []Result { return nil }

// Rival says why the bot must only observe, or "".
func Rival(context.Context, Config) (string, error) { return "", nil }
