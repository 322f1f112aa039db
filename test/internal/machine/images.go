package machine

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

const registry = "registry.example/"

// image is a container image.
type image struct {
	id     string
	tags   []string
	room   usage
	pinned bool
}

func newImage(room usage, tags ...string) *image {
	return &image{id: imageID(tags[0]), tags: tags, room: room}
}

func imageID(tag string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(tag)))
}

// podImage is the tag of the image that a pod's containers run.
func podImage(pod string) string {
	return registry + pod + ":1.0"
}

// pull adds images, in place of any with the same ids.
func (s *criStore) pull(images ...*image) {
	for _, pulled := range images {
		s.images = append(slices.DeleteFunc(s.images, func(i *image) bool { return i.id == pulled.id }), pulled)
	}
}

// pullSystemImages adds two images that no listed container runs and that must
// stay. The sandbox image is not pinned, as on older runtimes.
func (s *criStore) pullSystemImages() {
	pinned := newImage(smallImage, registry+"agent:2")
	pinned.pinned = true
	s.pull(newImage(usage{mebibyte, 1}, s.sandboxImage), pinned)
}

func (s *criStore) findImage(name string) (*image, error) {
	i := slices.IndexFunc(s.images, func(i *image) bool { return i.id == name || slices.Contains(i.tags, name) })
	if i < 0 {
		return nil, fmt.Errorf("no such image %s", name)
	}
	return s.images[i], nil
}

func (s *criStore) removeImage(gone *image) {
	s.images = slices.DeleteFunc(s.images, func(i *image) bool { return i == gone })
}

// runs reports whether an entry of the list was made from the image.
func (s *criStore) runs(kind listKind, i *image) bool {
	return slices.ContainsFunc(s.lists[kind], func(e *entry) bool { return e.image.id == i.id })
}

func (m *Machine) crictlImages(verb subcommand) error {
	type listed struct {
		ID          string   `json:"id"`
		RepoTags    []string `json:"repoTags"`
		RepoDigests []string `json:"repoDigests"`
		Size        int64    `json:"size,string"`
		Username    string   `json:"username"`
		Pinned      bool     `json:"pinned"`
	}
	flags := verb.Flags()
	output := flags.StringP("output", "o", "table", "")
	if _, err := verb.parse(flags, 0, 0); err != nil {
		return err
	}
	if *output != "json" {
		return errors.New("only -o json is supported")
	}
	return m.answer(verb.Process, func() ([]string, error) {
		images := []listed{}
		for _, i := range m.cri.images {
			digest := registry + strings.Split(path.Base(i.tags[0]), ":")[0] + "@" + imageID(i.id)
			images = append(images, listed{ID: i.id, RepoTags: i.tags, RepoDigests: []string{digest}, Size: i.room.bytes, Pinned: i.pinned})
		}
		reply, err := json.MarshalIndent(map[string][]listed{"images": images}, "", "  ")
		return []string{string(reply)}, err
	})
}

// crictlRemoveImages removes whatever it is given, pinned or in use, as containerd does.
func (m *Machine) crictlRemoveImages(verb subcommand) error {
	flags := verb.Flags()
	prune := flags.BoolP("prune", "q", false, "")
	names, err := verb.parse(flags, 0, len(verb.args))
	if err != nil {
		return err
	}
	if *prune == (len(names) > 0) {
		return errors.New("give images or --prune")
	}
	return m.perform(verb.Process, func() ([]string, error) {
		if *prune {
			if names, err = m.cri.prunableImages(); err != nil {
				return nil, err
			}
		}
		return each(names, func(name string) ([]string, error) {
			i, err := m.cri.findImage(name)
			if err != nil {
				return nil, err
			}
			m.cri.removeImage(i)
			return []string{"Deleted: " + i.tags[0]}, nil
		})
	})
}

// prunableImages is crictl's choice, which looks at containers and not at sandboxes.
func (s *criStore) prunableImages() ([]string, error) {
	if !s.fits(containerList) {
		return nil, s.tooLarge(s.bytes[containerList])
	}
	var ids []string
	for _, i := range s.images {
		if !i.pinned && !s.runs(containerList, i) {
			ids = append(ids, i.id)
		}
	}
	return ids, nil
}

// Images returns the tags of the images that the runtime holds, in order.
func (m *Machine) Images() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var tags []string
	for _, i := range m.cri.images {
		tags = append(tags, i.tags...)
	}
	slices.Sort(tags)
	return tags
}
