//go:build !linux

package deploy_test

import (
	"testing"

	"toolgate/infra/e2e/outside"
)

func holdNamespaceIfAsked() {}

func newPrivateNetwork(t *testing.T, _ string) privateNetwork {
	t.Helper()
	outside.Missing(t, "Linux, for a network namespace")
	return privateNetwork{}
}
