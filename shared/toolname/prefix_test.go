package toolname_test

import (
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/toolname"
)

func TestPrefixes(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"sequential-thinking":             "sequential-thinking",
		"my_files":                        "my_files",
		" My Files (work)*":               "My-Files-work",
		"a__b--c.d":                       "a-b-c-d",
		"1password":                       "mcp-1password",
		"服务":                              "server",
		"github.com/example/a-long-na-me": "github-com-example-a-long-na-m",
		"github.com/example/a-long-nam-e": "github-com-example-a-long-nam",
	} {
		check.Equal(t, name, toolname.Prefix(name), want)
	}
}

func FuzzAPrefixIsListedAsItIs(f *testing.F) {
	for _, name := range []string{"", "_", "a_", "9", "a.b", "é", "\xff", "x--0123456789ab"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		prefix := toolname.Prefix(name)
		check.Equal(t, "the listed name", toolname.Listed(prefix, "read", "0123456789abcdef"), prefix+"__read")
		check.Equal(t, "the alias", toolname.Alias(prefix, "read"), prefix+"__read")
	})
}
