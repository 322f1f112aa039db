package spelling

import "testing"

func TestMeant(t *testing.T) {
	names := []string{"for", "pleg-unhealthy", "kubelet-unhealthy", "restart-ntpd", "restart-kubelet", "restart-runtime"}
	for word, want := range map[string]string{
		"fro":                "for",
		"restart-ntp":        "restart-ntpd",
		"Restart_Kubelet":    "restart-kubelet",
		"restart-rnutime":    "restart-runtime",
		"pleg":               "pleg-unhealthy",
		"unhealthy":          "",
		"restart-containerd": "",
		"x":                  "",
		"":                   "",
	} {
		if got, ok := Meant(word, names); got != want || ok != (want != "") {
			t.Errorf("Meant(%q) = %q, %v, want %q", word, got, ok, want)
		}
	}
}
