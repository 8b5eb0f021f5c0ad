package mcpclient

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestAnEmptyReplyAfterTheDeadlineIsATimeout(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	_, failure := new(Session).readBody(ctx, request{turn: new(turnTaker)}, strings.NewReader(""))
	if !strings.Contains(failure.Error(), "in time") {
		t.Errorf("got %v", failure)
	}
}
