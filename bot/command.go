package bot

import (
	"context"
	"time"
)

// PostPage posts a page.
func (b *Bot) PostPage(ctx context.Context, channel, key string, page Page) (Ref, error) {
	return Ref{}, errEmptyReply
}

// UpdatePage redraws a page.
func (b *Bot) UpdatePage(ctx context.Context, at Ref, key string, page Page) error {
	return errEmptyReply
}

// FindPage finds a page.
func (b *Bot) FindPage(ctx context.Context, channel, key string, since time.Time) (Ref, bool, error) {
	return Ref{}, false, errEmptyReply
}

// Upload adds a text file to a thread.
func (b *Bot) Upload(ctx context.Context, thread Ref, name, title, text string) error {
	return errEmptyReply
}

// RefreshHome redraws a person's App Home.
func (b *Bot) RefreshHome(ctx context.Context, userID string, page Page) error { return errEmptyReply }
