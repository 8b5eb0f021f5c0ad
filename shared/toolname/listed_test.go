package toolname_test

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"toolgate/infra/check"
	"toolgate/shared/toolname"
)

func TestAListedNameIsValidAndLeadsToItsToolAlone(t *testing.T) {
	t.Parallel()
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	long := strings.Repeat("long", 20)
	tools := []string{
		"c", "_c", "b__c", "b.c", "b_c", "b/c", "検索", "取得", long + "1", long + "2", "b_c--0123456789ab",
	}
	keys := map[string]string{}
	for _, prefix := range []string{"a", "a_", "a__b", "a.b", "a b", "1a", "服务", long} {
		for _, tool := range tools {
			key := prefix + "." + tool
			digits := fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
			name, alone := toolname.Listed(prefix, tool, digits), toolname.ListedAlone(tool, digits)

			check.Equal(t, name+" and "+alone+" are valid", valid.MatchString(name) && valid.MatchString(alone), true)
			check.Equal(t, "another tool named "+name, keys[name], "")
			keys[name] = key
			if tag := toolname.Tag(name); tag != "" {
				check.Equal(t, "the tag of "+name, tag, digits[:12])
			} else {
				check.Equal(t, "the key of "+name, toolname.Key(name), key)
			}
			check.Equal(t, alone+" has a tag", toolname.Tag(alone) == digits[:12], alone != tool)
		}
	}
}

func TestListedNames(t *testing.T) {
	t.Parallel()
	const digits = "0123456789abcdef"
	check.Equal(t, "an ordinary name", toolname.Listed("help-desk", "get_ticket", digits), "help-desk__get_ticket")
	check.Equal(t, "an odd name", toolname.Listed("my desk", "a.b", digits), "my_desk__a_b--0123456789ab")
	check.Equal(t, "a key", toolname.Key("a__b.c__d"), "a__b.c__d")
	check.Equal(t, "the tag of a key", toolname.Tag("desk.a--0123456789ab"), "")
}
