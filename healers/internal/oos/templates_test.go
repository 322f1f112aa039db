package oos

import "testing"

func TestARebootIsNeverForced(t *testing.T) {
	want := Template{
		Name:       "ACS-ECS-BulkyRebootInstances",
		Parameters: `{"regionId":"cn-hangzhou","targets":{"Type":"ResourceIds","ResourceIds":["i-1"],"RegionId":"cn-hangzhou"},"forceStop":false}`,
	}
	if got := Reboot(Instance{"cn-hangzhou", "i-1"}, false); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOutputLines(t *testing.T) {
	for outputs, want := range map[string]string{
		``:         "",
		`{}`:       "",
		`not JSON`: "not JSON",
		`{"b":[{"id":12345678901234567},null,true],"a":"x\u003dy"}`: "a: x=y\nb.id: 12345678901234567\nb: true\n",
	} {
		if got := (&Execution{Outputs: outputs}).OutputLines(); got != want {
			t.Errorf("%s gave %q, want %q", outputs, got, want)
		}
	}
}
