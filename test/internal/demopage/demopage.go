// Package demopage serves the sandbox's web page: Slack as a user sees it, and the controls that break nodes.
package demopage

import (
	"embed"
	"net/http"
)

//go:embed index.html static
var files embed.FS

// Handler serves the page at "/". The page expects the sandbox's routes under /sandbox/.
func Handler() http.Handler {
	fileServer := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The page shows text from nodes, so it may run and load only what it came with.
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'")
		fileServer.ServeHTTP(w, r)
	})
}
