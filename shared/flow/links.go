package flow

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"slices"
	"sort"
	"strings"
)

// Links are keyed hashes of the links in one result, in order. Their size is bounded.
type Links []byte

const (
	// hashBytes leaves a made-up link about one chance in ten million against a conversation's fullest set.
	hashBytes = 5
	maxLinks  = 4000
	// maxCandidates bounds the work on a result whose links repeat, or do not count.
	maxCandidates = 5 * maxLinks
)

type linkHash [hashBytes]byte

// LinksIn returns the links of a result that a later read may follow: those that the model cannot have put there.
// They also record from which sites the call read outside text.
func LinksIn(result Result, key string) Links {
	readsSite := result.Facts.ReadsOutside && mayNameSite(result.Call)
	if !readsSite && !containsAny(result.Text, "://", `:\/\/`, `:\u002`, "www.") {
		return nil
	}
	args := readArguments(result.Call)
	set := linkSet{key: key}
	var hashes []linkHash
	var fetched []sighting
	for _, s := range args.sightings {
		if s.kind == host && s.use != mentioned && result.Facts.ReadsOutside {
			hashes = append(hashes, set.hash(siteMarker(s.name)))
			if s.use == addressed {
				fetched = append(fetched, s)
			}
		}
	}
	if !result.AfterPrivate { // The next part of a long page is asked for by the same link.
		for _, s := range fetched {
			hashes = append(hashes, set.hash(spellLink(s.link)))
		}
	}
	if !mayBeAllModels(result) {
		hashes = set.appendLinks(hashes, result, fetched)
	}
	slices.SortFunc(hashes, func(a, b linkHash) int { return bytes.Compare(a[:], b[:]) })
	var links Links
	for _, h := range slices.Compact(hashes) {
		links = append(links, h[:]...)
	}
	return links
}

// mayNameSite is false for most arguments that hold no host, and costs next to nothing.
func mayNameSite(call Call) bool {
	return bytes.ContainsAny(call.Arguments, `./\`) || !isASCII(string(call.Arguments))
}

// Markers are hashed like links, and can be mistaken for none. They say that a call read outside text from a site,
// or that its result had a link to one.
func siteMarker(host string) string   { return " read " + site(host) }
func linkedMarker(host string) string { return " linked " + site(host) }

// A linkSet hashes links, and looks for them among those of earlier results.
type linkSet struct {
	key string
	all []Links
	mac hash.Hash
}

func (s *linkSet) hash(text string) linkHash {
	if s.mac == nil {
		s.mac = hmac.New(sha256.New, []byte("links "+s.key))
	}
	s.mac.Reset()
	s.mac.Write([]byte(text))
	return linkHash(s.mac.Sum(nil))
}

func (s *linkSet) appendLinks(hashes []linkHash, result Result, fetched []sighting) []linkHash {
	base := ""
	if len(fetched) == 1 {
		base = fetched[0].link
	}
	echo := newEchoFilter(result, fetched)
	seen, linked := map[string]bool{}, map[string]bool{}
	var markers []linkHash // They come last, and are the first to go.
	candidates := 0
	for link := range linksOf(result.Text, base) {
		candidates++
		if len(hashes) >= maxLinks || candidates > maxCandidates {
			break
		}
		if len(link) > maxLinkChars || seen[link] {
			continue
		}
		seen[link] = true
		if echo.catches(link) {
			continue
		}
		link = spellLink(link)
		hashes = append(hashes, s.hash(link))
		if strings.Contains(link, "#") {
			hashes = append(hashes, s.hash(withoutFragment(link)))
		}
		if authority, _ := cutAuthority(withoutScheme(link)); !linked[authority] {
			linked[authority] = true
			markers = append(markers, s.hash(linkedMarker(strings.ToLower(authority))))
		}
	}
	hashes = append(hashes, markers...)
	return hashes[:min(len(hashes), maxLinks)]
}

func (s *linkSet) hasLink(link string) bool { return s.has(spellLink(link)) }

// hasSite reports whether a call has read outside text from a host.
func (s *linkSet) hasSite(host string) bool { return s.has(siteMarker(host)) }

// hasLinkTo reports whether a result had a link to a host.
func (s *linkSet) hasLinkTo(host string) bool { return s.has(linkedMarker(host)) }

func (s *linkSet) has(text string) bool {
	if len(s.all) == 0 {
		return false
	}
	h := s.hash(text)
	return slices.ContainsFunc(s.all, func(links Links) bool {
		_, found := sort.Find(len(links)/hashBytes, func(i int) int {
			return bytes.Compare(h[:], links[i*hashBytes:(i+1)*hashBytes])
		})
		return found
	})
}
