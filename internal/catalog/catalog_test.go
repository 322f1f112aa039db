package catalog

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

func operation(name string) []v1beta1.NodeOperation {
	return []v1beta1.NodeOperation{{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1beta1.NodeOperationSpec{Script: "true"}}}
}

func TestCustomOperationsAreOffUntilAllowed(t *testing.T) {
	off := New(operation("mine"), false)
	if _, usable := off.Operations["mine"]; usable || !strings.Contains(off.Refused["mine"], "--allow-custom-operations") {
		t.Errorf("usable = %v, refused = %q", usable, off.Refused)
	}
	if on := New(operation("mine"), true); on.Operations["mine"].Risk != v1beta1.RiskDisruptive || len(on.Refused) > 0 {
		t.Errorf("operation = %+v, refused = %q", on.Operations["mine"], on.Refused)
	}
}

func TestABuiltInKeepsItsName(t *testing.T) {
	catalog := New(operation("restart-ntpd"), true)
	if catalog.Operations["restart-ntpd"].Risk != v1beta1.RiskLow || catalog.Refused["restart-ntpd"] == "" {
		t.Errorf("risk = %s, refused = %q", catalog.Operations["restart-ntpd"].Risk, catalog.Refused)
	}
}
