package bot

import (
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
)

var errFenced = errors.New("nothing was sent to Slack, because this bot may no longer be the leader")

// lastingWrites leave something in a channel. An upload shows only once it is completed.
var lastingWrites = []string{postMethod, "chat.update", "files.getUploadURLExternal", "files.completeUploadExternal"}

type unfencedKey struct{}

// Unfenced lets the calls made with the returned context go without asking Config.MayWrite.
func Unfenced(ctx context.Context) context.Context {
	return context.WithValue(ctx, unfencedKey{}, true)
}

func (c *pacedClient) fences(request *http.Request) bool {
	return c.mayWrite != nil && slices.Contains(lastingWrites, path.Base(request.URL.Path)) &&
		request.Context().Value(unfencedKey{}) == nil && !c.mayWrite()
}
