package flow

import (
	"encoding/hex"
	"regexp"
	"strings"
)

// maxEscapeLayers is how often a URI is unescaped. Each template or proxy that it passes through can undo one layer.
const maxEscapeLayers = 3

// networkSchemes reach another host or a bucket, even if its name is one word.
const networkSchemes vocabulary = " git svn hg bzr rsync scp tftp nfs cifs afp dav davs webdav webdavs hdfs webhdfs " +
	" s3 s3a s3n gs gcs az abfs abfss wasb wasbs oss r2 b2 oci hf ipfs ipns ldap ldaps dns gopher telnet tcp udp " +
	" imap imaps pop3 smtp smtps irc ircs rtsp rtmp grpc grpcs mqtt mqtts amqp amqps "

var (
	// authorityPart matches a scheme, if there is one, the slashes after it, and what stands before the path.
	authorityPart = regexp.MustCompile(`(?:([a-z0-9]+):|^\s*)(//+)([^/?#]*)`)
	remoteScheme  = regexp.MustCompile(`(^|[^a-z0-9])(https?|wss?|s?ftps?|ssh|smb|mailto):`)
	percentEscape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

	// URL parsers drop breaks wherever they stand, and take a backslash for a slash. Either can hide an address.
	asParsed = strings.NewReplacer("\t", "", "\r", "", "\n", "", `\`, "/")
)

// IsRemote reports whether a resource's URI is the address of another host, or holds one.
// A server may fetch such an address, which then tells that host whatever the URI says.
func IsRemote(uri string) bool {
	for range maxEscapeLayers + 1 {
		if holdsRemote(strings.ToLower(asParsed.Replace(uri))) {
			return true
		}
		if !strings.Contains(uri, "%") {
			return false
		}
		uri = percentEscape.ReplaceAllStringFunc(uri, func(escape string) string {
			decoded, _ := hex.DecodeString(escape[1:])
			return string(decoded)
		})
	}
	return false
}

// holdsRemote is IsRemote for one spelling of a URI, in lower case.
func holdsRemote(uri string) bool {
	if remoteScheme.MatchString(uri) {
		return true
	}
	for {
		at := authorityPart.FindStringSubmatchIndex(uri)
		if at == nil {
			return false
		}
		scheme, slashes, authority := uri[max(at[2], 0):max(at[3], 0)], at[5]-at[4], uri[at[6]:at[7]]
		switch {
		case scheme == "file" || scheme == "":
			// Three slashes begin a local path. Windows takes more for the start of a share's name.
			if slashes != len("///") && authority != "" && authority != "localhost" && authority != "." {
				return true
			}
		case networkSchemes.has(scheme), slashes == len("//") && namesHost(authority, uri[at[7]:]):
			return true
		}
		uri = uri[at[6]:] // The authority may be the scheme of a further URI.
	}
}

// namesHost reports whether the authority of a server's own scheme is a DNS name or an IP address,
// rather than a word, a number, a version or a file's name. The text after it may show a path.
func namesHost(authority, after string) bool {
	name := authority[strings.LastIndexByte(authority, '@')+1:]
	if strings.HasPrefix(name, "[") {
		return strings.Contains(name, ":")
	}
	name, _, hasPort := strings.Cut(name, ":")
	name = strings.Trim(name, ".")
	parsed, ok := parseHost(name)
	switch {
	case !ok: // A client that is less strict may still look it up.
		return strings.Contains(name, ".") && looksLikeHost(name, after)
	case isIP(parsed):
		return strings.Count(name, ".") == 3
	}
	dots := strings.Count(parsed, ".")
	return looksLikeHost(parsed, after) || dots > 0 && hasPort || dots > 1 && isRegistered(parsed)
}
