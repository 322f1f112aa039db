package demopage

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func get(t *testing.T, target string) *httptest.ResponseRecorder {
	t.Helper()
	response := httptest.NewRecorder()
	Handler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil))
	return response
}

func TestPageAndAllThatItLoadsAreServed(t *testing.T) {
	references := regexp.MustCompile(`(?:src=|href=|from |import |url\()"([^"]+)"`)
	served := map[string]bool{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		target := queue[0]
		if served[target] {
			continue
		}
		served[target] = true
		response := get(t, target)
		if response.Code != http.StatusOK {
			t.Errorf("GET %s: status %d", target, response.Code)
		}
		for _, match := range references.FindAllStringSubmatch(response.Body.String(), -1) {
			queue = append(queue, path.Join(path.Dir(target), match[1]))
		}
	}
	for _, name := range embedded(t, "static/*") {
		if !served["/"+name] {
			t.Errorf("nothing loads %s", name)
		}
	}
}

func TestTextFromNodesCannotBecomeMarkup(t *testing.T) {
	if policy := get(t, "/").Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'self'") {
		t.Errorf("the policy %q lets the page load from elsewhere", policy)
	}
	parsesHTML := regexp.MustCompile(`(inner|outer|insertAdjacent)HTML|document\.write`)
	for _, name := range embedded(t, "static/*.js") {
		if use := parsesHTML.FindString(get(t, "/"+name).Body.String()); use != "" {
			t.Errorf("%s uses %s: build nodes with h() instead", name, use)
		}
	}
}

func embedded(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := fs.Glob(files, pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("no embedded file matches %s: %v", pattern, err)
	}
	return names
}
