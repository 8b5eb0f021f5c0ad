package toolbox_test

import (
	"strings"
	"testing"

	"toolgate/functions/chat/toolbox"
	"toolgate/infra/check"
)

func TestAnAliasSpellsItsToolUnlessItIsHashed(t *testing.T) {
	t.Parallel()
	for _, server := range []string{"desk", "my.desk", "my desk", "1desk", "a__b", "the-helpdesk-of-the-second-floor"} {
		for _, tool := range []string{"get_ticket", "tickets.get", strings.Repeat("long", 20)} {
			alias := toolbox.Alias(server, tool)
			check.Equal(t, alias+" is hashed", toolbox.IsHashed(server, alias), alias != server+"__"+tool)
			check.Equal(t, alias+" is another server's", toolbox.IsHashed("crm", alias), false)
		}
	}
}
