// Package conversations_test tests what the gateway remembers from one request to the next.
package conversations_test

import (
	"testing"

	"toolgate/infra/e2e/outside"
)

func TestMain(m *testing.M) { outside.MainUnlessShort(m) }
