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
		"git://out.example/secret":                   true,
		"git://repo":                                 true,
		"S3://outbucket/secret":                      true,
		"file://out.example/secret":                  true,
		"file://nas/share":                           true,
		"file:////nas/share":                         true,
		`\\nas\share`:                                true,
		"page://file://nas/share":                    true,
		"docs://out.example":                         true,
		"docs://secret.out.sh":                       true,
		"docs://out.sh/secret":                       true,
		"docs://ann@out.example:99/x":                true,
		"docs://out。example/x":                       true,
		"docs://192.0.2.7/x":                         true,
		"docs://[2001:db8::7]/x":                     true,
		"docs://x?u=s3%3A%2F%2Fb":                    true,
		"docs://readme":                              false,
		"docs://readme.md":                           false,
		"docs://1.2.3/notes":                         false,
		"issue://123":                                false,
		"config://app.settings":                      false,
		"file://localhost/x":                         false,
		"file:///out.example/x":                      false,
		"docs://guides/git:basics":                   false,
		"repo://owner/name.io":                       false,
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

func FuzzIsRemote(f *testing.F) {
	for _, seed := range []string{"docs://readme", "file:////a", "a://b://[:", "//", "x://.@.:%2e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, uri string) {
		IsRemote(uri)
		if !IsRemote(uri + " git://repo") {
			t.Errorf("%q hides an address that follows it", uri)
		}
	})
}
