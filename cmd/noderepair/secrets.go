package main

import (
	"fmt"
	"os"
	"strings"
)

// Secrets have no flags, because arguments show in the process list.
const (
	envBotToken  = "NODEREPAIR_SLACK_BOT_TOKEN"
	envAppToken  = "NODEREPAIR_SLACK_APP_TOKEN"
	envKeyID     = "ALIBABA_CLOUD_ACCESS_KEY_ID"
	envKeySecret = "ALIBABA_CLOUD_ACCESS_KEY_SECRET"

	// fileSuffix makes the name of the variable that names a file in place of the secret.
	fileSuffix = "_FILE"
)

// readSecret reads a file afresh each time, so that a rotated Secret is picked up.
// It drops the newline that a Secret made with echo ends in, and an editor's byte order mark.
func readSecret(name string) (string, error) {
	value, path := os.Getenv(name), strings.TrimSpace(os.Getenv(name+fileSuffix))
	if path != "" && value != "" {
		return "", fmt.Errorf("both %s and %s%s are set. Unset one", name, name, fileSuffix)
	}
	if path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("cannot read %s%s: %w. Check that the Secret has that key", name, fileSuffix, err)
		}
		value = string(data)
	}
	return strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")), nil
}

// secret is readSecret for after the start, when a file that cannot be read counts as empty.
func secret(name string) string {
	value, _ := readSecret(name)
	return value
}

func accessKey() (id, keySecret string) { return secret(envKeyID), secret(envKeySecret) }
