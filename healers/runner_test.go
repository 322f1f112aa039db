package healers

import (
	"strings"
	"testing"
	"time"
)

// noJobs is for Runners that never write.
type noJobs struct{ JobWriter }

func accessKey(id, secret string) Credentials {
	return Credentials{AccessKey: func() (string, string) { return id, secret }}
}

func TestNewRunnerRefusals(t *testing.T) {
	t.Setenv("ALIBABA_CLOUD_ECS_METADATA_DISABLED", "true")
	t.Setenv("ALIBABA_CLOUD_OIDC_TOKEN_FILE", "not-the-runners-to-find")
	for _, test := range []struct {
		config      Config
		debug, says string
	}{
		{config: Config{}, says: "Config.Jobs"},
		{config: Config{Jobs: noJobs{}, PollInterval: -time.Second}, says: "positive"},
		{config: Config{Jobs: noJobs{}, Credentials: accessKey("id", "")}, says: "set both"},
		{config: Config{Jobs: noJobs{}, Credentials: accessKey("", "secret")}, says: "set both"},
		{config: Config{Jobs: noJobs{}, Endpoint: "localhost:8080"}, says: "a scheme and a host"},
		{config: Config{Jobs: noJobs{}, Endpoint: "http://localhost/v1"}, says: "a scheme and a host"},
		{config: Config{Jobs: noJobs{}, Credentials: Credentials{Source: "default"}}, says: "choose access-key, rrsa or ecs-ram-role"},
		{config: Config{Jobs: noJobs{}, Credentials: Credentials{Source: SourceRRSA, RoleARN: "role", OIDCProviderARN: "provider"}}, says: "ALIBABA_CLOUD_OIDC_TOKEN_FILE"},
		{config: Config{Jobs: noJobs{}, Credentials: Credentials{Source: SourceECSRAMRole}}, says: "ALIBABA_CLOUD_ECS_METADATA_DISABLED"},
		{config: Config{Jobs: noJobs{}, Credentials: Credentials{Source: SourceECSRAMRole, RAMRole: "acs:ram::1:role/bot", MetadataEndpoint: "http://localhost"}}, says: "not the ARN"},
		{config: Config{Jobs: noJobs{}}, debug: "dara", says: `remove "dara" from DEBUG`},
		{config: Config{Jobs: noJobs{}}, debug: "other,credential", says: `remove "credential" from DEBUG`},
	} {
		t.Setenv("DEBUG", test.debug)
		if _, err := NewRunner(test.config); err == nil || !strings.Contains(err.Error(), test.says) {
			t.Errorf("got %v, want %q", err, test.says)
		}
	}
}

func TestCheck(t *testing.T) {
	// Keys in the environment are not the Runner's to find.
	t.Setenv("ALIBABA_CLOUD_ACCESS_KEY_ID", "id")
	t.Setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", "secret")
	t.Setenv("ALIBABA_CLOUD_ECS_METADATA_DISABLED", "true")

	for _, test := range []struct{ key, providerID, says string }{
		{"key", "cn-hangzhou.i-abc", ""},
		{"", "cn-hangzhou.i-abc", "no cloud credentials"},
		{"key", "", "no provider id"},
		{"key", "kind://docker/node", `"kind://docker/node" does not name an ECS instance`},
	} {
		runner, err := NewRunner(Config{Jobs: noJobs{}, Credentials: accessKey(test.key, test.key)})
		if err != nil {
			t.Fatal(err)
		}
		if err := runner.Check(test.providerID); (err == nil) != (test.says == "") || (err != nil && !strings.Contains(err.Error(), test.says)) {
			t.Errorf("Check(%q) = %v, want %q", test.providerID, err, test.says)
		}
	}
}
