// Package chat_test tests the chat door through its public API. A file's prefix says what it is about:
//
//   - none: pauses, retries and credentials, in Chat Completions
//   - messages and responses: the other two dialects, as plain HTTP
//   - conversations: what the gateway remembers from one request to the next, at every door
//   - stalls: clients that stop reading or sending
package chat_test

import (
	"testing"

	"toolgate/infra/e2e/outside"
)

func TestMain(m *testing.M) { outside.MainUnlessShort(m) }
