package fakeslack

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// maxSnippet is the most that a file with a snippet_type may hold.
const maxSnippet = 1_000_000

// File is a file that the app has shared.
type File struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Title string `json:"title"`
	// Channel and ThreadTS say where it was shared.
	Channel  string `json:"channel"`
	ThreadTS string `json:"thread_ts"`
	Text     string `json:"text,omitempty"`
}

// upload is a file from the first of its three steps on.
type upload struct {
	File
	length    int
	completed bool
}

type fileSummary struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

// Files returns the shared files, oldest first. Each is also in a message of its own in Messages.
func (s *Server) Files() []File {
	files := []File{}
	for _, m := range s.Messages() {
		files = append(files, m.Files...)
	}
	return files
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	r.Body = io.NopCloser(bytes.NewReader(readBody(r)))
	text := uploadedText(r)
	s.mu.Lock()
	defer s.mu.Unlock()
	var refused *refusal
	switch u := s.uploads[r.PathValue("id")]; {
	case u == nil || u.Text != "":
		refused = refuse("invalid_url", "it is unknown or spent")
	case len(text) != u.length:
		refused = refuse("invalid_length", fmt.Sprintf("%d bytes in the multipart field file, but length was %d", len(text), u.length))
	default:
		u.Text = text
		writeAnswer(w, http.StatusOK, accepted)
		return
	}
	s.violateBy("upload_url", refused)
	writeAnswer(w, http.StatusBadRequest, refused)
}

// uploadedText is empty if the request holds no file.
func uploadedText(r *http.Request) string {
	parts, err := r.MultipartReader()
	if err != nil {
		return ""
	}
	part, err := parts.NextPart()
	if err != nil || part.FormName() != "file" {
		return ""
	}
	text, _ := io.ReadAll(part) // a part that is cut short has the wrong length
	return string(text)
}

// The methods below need s.mu held.

func (s *Server) beginUpload(c call) (answer, *refusal) {
	length, err := strconv.Atoi(c.args.Get("length"))
	switch {
	case err != nil || length <= 0 || c.args.Get("filename") == "":
		return nil, refuse("missing_argument", "a file needs a filename and a length above zero")
	case c.args.Has("snippet_type") && length > maxSnippet:
		return nil, refuse("snippet_too_large")
	}
	id := "F" + rand.Text()
	s.uploads[id] = &upload{File: File{ID: id, Name: c.args.Get("filename")}, length: length}
	return struct {
		reply
		URL    string `json:"upload_url"`
		FileID string `json:"file_id"`
	}{accepted, "http://" + c.host + "/upload/" + id, id}, nil
}

func (s *Server) completeUpload(c call) (answer, *refusal) {
	files, err := decodeStrictly[[]fileSummary]([]byte(c.args.Get("files")))
	if err != nil || len(files) != 1 || c.args.Has("channels") || c.args.Has("blocks") {
		return nil, refuse("invalid_arguments", "the stand-in knows one file in files, and neither channels nor blocks")
	}
	u := s.uploads[files[0].ID]
	if u == nil || u.Text == "" || u.completed {
		return nil, refuse("file_not_found", "it is unknown, not uploaded yet, or completed already")
	}
	u.completed, u.Title = true, cmp.Or(files[0].Title, u.Name)
	if refused := s.share(c, u.File); refused != nil {
		return nil, refused
	}
	return struct {
		reply
		Files []fileSummary `json:"files"`
	}{accepted, []fileSummary{{u.ID, u.Title}}}, nil
}

func (s *Server) share(c call, file File) *refusal {
	at := place{c.args.Get("channel_id"), c.args.Get("thread_ts")}
	if at.channel == "" {
		s.violate("%s: without a channel_id nobody can see the file", c.method)
		return nil
	}
	if _, refused := s.openChannel(at.channel, writeChannel); refused != nil {
		return refused
	}
	if refused := s.checkParent(at); refused != nil {
		return refused
	}
	comment := c.args.Get("initial_comment")
	body := content{text: comment, shown: comment, blocks: encode([]block{}), mentioned: s.checkMarkup(c.method, comment, nil)}
	file.Channel, file.ThreadTS = at.channel, at.threadTS
	s.store(body, at, "").Files = []File{file}
	return nil
}
