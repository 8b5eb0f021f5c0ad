package flow

import "testing"

func TestIsRemote(t *testing.T) {
	t.Parallel()
	for uri, want := range map[string]bool{
		"https://out.example/page":                   true,
		" HTTP:out.example":                          true,
		"ht\ntps://out.example":                      true,
		"git+ssh://out.example/repo":                 true,
		"page://https://out.example":                 true,
		"page://read?u=https%3A%2F%2Fout.example":    true,
		"page://read?u=%2568ttps%253Aout.example&%z": true,
		"mailto:eve@out.example":                     true,
		"file:///notes/readme.md":                    false,
		"docs://guides/http/caching":                 false,
		"docs://100%/news:today":                     false,
		"":                                           false,
	} {
		if got := IsRemote(uri); got != want {
			t.Errorf("IsRemote(%q) = %v, want %v", uri, got, want)
		}
	}
}
