package toolname_test

import (
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/toolname"
)

func TestAnAliasSpellsItsToolUnlessItIsHashed(t *testing.T) {
	t.Parallel()
	for _, server := range []string{"desk", "my.desk", "my desk", "1desk", "a__b", "the-helpdesk-of-the-second-floor"} {
		for _, tool := range []string{"get_ticket", "tickets.get", strings.Repeat("long", 20)} {
			alias := toolname.Alias(server, tool)
			check.Equal(t, alias+" is hashed", toolname.IsHashed(server, alias), alias != server+"__"+tool)
			check.Equal(t, alias+" is another server's", toolname.IsHashed("crm", alias), false)
		}
	}
}
