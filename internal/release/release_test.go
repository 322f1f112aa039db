package release

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	fakecorev1 "k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/noderepair/noderepair/api/v1beta1"
)

type marks = map[string]string

func node(cordoned bool, annotations marks) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node-1", ResourceVersion: "1", Annotations: annotations},
		Spec:       corev1.NodeSpec{Unschedulable: cordoned},
	}
}

func holding(objects ...runtime.Object) *clienttesting.Fake {
	tracker := clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
	for _, object := range objects {
		_ = tracker.Add(object) // the scheme knows every built-in type
	}
	fake := &clienttesting.Fake{}
	fake.AddReactor("*", "*", clienttesting.ObjectReaction(tracker))
	return fake
}

// clusterOf refuses a patch for another version of the node, as the API server does.
func clusterOf(live *corev1.Node) *fakecorev1.FakeCoreV1 {
	fake := holding(live)
	fake.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		var patch corev1.Node
		if err := json.Unmarshal(action.(clienttesting.PatchAction).GetPatch(), &patch); err != nil {
			return true, nil, err
		}
		stale := patch.ResourceVersion != "" && patch.ResourceVersion != live.ResourceVersion
		return stale, nil, apierrors.NewConflict(corev1.Resource("nodes"), live.Name, errors.New("it has changed"))
	})
	return &fakecorev1.FakeCoreV1{Fake: fake}
}

func TestOnlyTheBotsOwnIsGivenBack(t *testing.T) {
	for name, tc := range map[string]struct{ read, live, want *corev1.Node }{
		"all of the bot's": {
			read: node(true, marks{
				v1beta1.AnnotationCordonedBy: "job-1", v1beta1.AnnotationPinned: "true", v1beta1.AnnotationScaleDownDisabled: "true", v1beta1.AnnotationTakenBy: "ann",
				v1beta1.AnnotationSnoozedUntil: "2030-01-01T00:00:00Z", v1beta1.AnnotationSnoozedBy: "ann", v1beta1.LabelExclude: "true",
			}),
			want: node(false, marks{v1beta1.LabelExclude: "true"}),
		},
		"a person's cordon and hold": {
			read: node(true, marks{v1beta1.AnnotationScaleDownDisabled: "true", v1beta1.AnnotationTakenBy: "ann"}),
			want: node(true, marks{v1beta1.AnnotationScaleDownDisabled: "true"}),
		},
		"marks that a person has overruled": {
			read: node(false, marks{v1beta1.AnnotationCordonedBy: "job-1", v1beta1.AnnotationPinned: "true", v1beta1.AnnotationScaleDownDisabled: "false"}),
			want: node(false, marks{v1beta1.AnnotationScaleDownDisabled: "false"}),
		},
		"a cordon that a person has made theirs since the list": {
			read: node(true, marks{v1beta1.AnnotationCordonedBy: "job-1", v1beta1.AnnotationTakenBy: "ann"}),
			live: node(true, marks{v1beta1.AnnotationTakenBy: "ann"}),
			want: node(true, nil),
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := tc.read
			if tc.live != nil {
				live, tc.live.ResourceVersion = tc.live, "2"
			}
			nodes := clusterOf(live).Nodes()
			if _, err := GiveBack(t.Context(), nodes, tc.read); err != nil {
				t.Fatal(err)
			}
			got, err := nodes.Get(t.Context(), live.Name, metav1.GetOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(metav1.ObjectMeta{}, "ResourceVersion")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestANodeThatIsGoneNeedsNothing(t *testing.T) {
	nodes := (&fakecorev1.FakeCoreV1{Fake: holding()}).Nodes()
	if holds, err := GiveBack(t.Context(), nodes, node(true, marks{v1beta1.AnnotationCordonedBy: "job-1"})); err != nil || len(holds) > 0 {
		t.Errorf("got %v and %v, want neither", holds, err)
	}
}

func TestHeldReadsEveryPage(t *testing.T) {
	ours := node(true, marks{v1beta1.AnnotationCordonedBy: "job-1"})
	pages := map[string]*corev1.NodeList{
		"":     {ListMeta: metav1.ListMeta{Continue: "more"}, Items: []corev1.Node{*node(true, nil)}},
		"more": {Items: []corev1.Node{*ours}},
	}
	fake := holding()
	fake.PrependReactor("list", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return true, pages[action.(clienttesting.ListActionImpl).ListOptions.Continue], nil
	})
	held, err := Held(t.Context(), (&fakecorev1.FakeCoreV1{Fake: fake}).Nodes())
	if diff := cmp.Diff([]*corev1.Node{ours}, held); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}
