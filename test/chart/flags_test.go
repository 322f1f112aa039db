package chart_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func variables(pod corev1.PodSpec) map[string]string {
	env := map[string]string{}
	for _, variable := range pod.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	return env
}

type valueSchema struct {
	Flag       string                 `json:"x-flag"`
	Properties map[string]valueSchema `json:"properties"`
}

// addFlags maps the path of each value that sets a flag to that flag.
func (s valueSchema) addFlags(flags map[string]string, prefix string) {
	for name, property := range s.Properties {
		if property.Flag != "" {
			flags[prefix+name] = property.Flag
		}
		property.addFlags(flags, prefix+name+".")
	}
}

func TestEachValueSetsTheFlagThatTheSchemaNames(t *testing.T) {
	text, err := os.ReadFile(chart + "/values.schema.json")
	check(t, err)
	var schema valueSchema
	check(t, json.Unmarshal(text, &schema))
	flags := map[string]string{}
	schema.addFlags(flags, "")

	// The other values take any duration.
	samples := map[string]struct{ set, want string }{
		"approvers": {"{U1,S2}", "U1,S2"}, "digests": {"{a,b}", "a;b"}, "port": {"9090", ":9090"}, "peerPort": {"9091", "[$(POD_IP)]:9091"},
		"allowCustomOperations": {set: "true"}, "logLevel": {set: "warn"}, "stateFile": {set: "/data/db"},
		"slack.channel": {set: "C9"}, "slack.command": {set: "/hz"}, "slack.apiUrl": {set: "http://127.0.0.1:1"},
		"cloud.credentials": {set: "ecs-ram-role"}, "cloud.vpc": {set: "true"}, "cloud.oosEndpoint": {set: "http://127.0.0.1:2"},
	}
	values, want := []string{noKey}, map[string]string{}
	for i, path := range slices.Sorted(maps.Keys(flags)) {
		sample, special := samples[path]
		if !special {
			sample.set = strconv.Itoa(i+100) + "s"
		}
		if sample.want == "" {
			sample.want = sample.set
		}
		values = append(values, "--set="+path+"="+sample.set)
		want["NODEREPAIR_"+strings.ToUpper(strings.ReplaceAll(flags[path], "-", "_"))] = sample.want
	}
	got := variables(botPod(t, render(t, values...)))
	maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasSuffix(name, "_TOKEN_FILE") || name == "POD_IP" })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The binary gets as far as looking for a cluster only if it accepts every setting.
func TestTheBinaryAcceptsThePod(t *testing.T) {
	for name, values := range map[string]string{"access key": most, "RRSA": rrsa, "ECS RAM role": ecsRole, "none": noKey + ",cloud.credentials=none"} {
		t.Run(name, func(t *testing.T) {
			manifest := render(t, values)
			pod, root := botPod(t, manifest), t.TempDir()
			mountCredentials(t, root, pod, find[corev1.Secret](t, manifest, "Secret"))
			env := variables(pod)
			env["NODEREPAIR_LISTEN"] = "127.0.0.1:0"
			var assignments []string
			for name, value := range env {
				if strings.HasSuffix(name, "_FILE") {
					value = filepath.Join(root, value)
				}
				assignments = append(assignments, name+"="+value)
			}
			_, err := newShell(t, assignments...).run(t.Context(), "", "noderepair", pod.Containers[0].Args...)
			requireError(t, err, "no cluster is configured")
		})
	}
}

// mountCredentials writes under root the files that the kubelet would project.
func mountCredentials(t *testing.T, root string, pod corev1.PodSpec, secret *corev1.Secret) {
	t.Helper()
	volume, mounts := pod.Volumes[0], pod.Containers[0].VolumeMounts
	dir := filepath.Join(root, mounts[slices.IndexFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name })].MountPath)
	check(t, os.MkdirAll(dir, 0o700))
	for _, source := range volume.Projected.Sources {
		if token := source.ServiceAccountToken; token != nil {
			check(t, os.WriteFile(filepath.Join(dir, token.Path), []byte("token"), 0o600))
			continue
		}
		for _, item := range source.Secret.Items {
			check(t, os.WriteFile(filepath.Join(dir, item.Path), secret.Data[item.Key], 0o600))
		}
	}
}
