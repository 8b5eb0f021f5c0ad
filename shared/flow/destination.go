package flow

import (
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

type kind uint8

const (
	host kind = iota
	address
	phone
)

// A destination is a host, a mail address or a phone number, in its one spelling.
type destination struct {
	kind kind
	name string
}

// The limits of DNS and SMTP.
const (
	maxHostChars    = 253
	maxMailboxChars = 64
)

// parseHost returns a host in lower case and punycode, without a final dot, or an IP address in its usual form.
func parseHost(text string) (string, bool) {
	if len(text) > 4*maxHostChars {
		return "", false
	}
	if strings.Contains(text, ":") {
		ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
		return ip.Unmap().String(), err == nil && ip.Zone() == ""
	}
	if !isASCII(text) {
		ascii, err := idna.Lookup.ToASCII(text)
		if err != nil {
			return "", false
		}
		text = ascii
	}
	name := strings.ToLower(strings.TrimSuffix(text, "."))
	if len(name) > maxHostChars {
		return "", false
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || !all(label, isLabelByte) {
			return "", false
		}
	}
	if isDigit(topLevel(name)[0]) {
		return parseIPv4(name)
	}
	return name, true
}

// parseIPv4 reads an address as browsers do: one to four numbers, each decimal, octal or hexadecimal.
func parseIPv4(name string) (string, bool) {
	parts := strings.Split(name, ".")
	if len(parts) > 4 {
		return "", false
	}
	var ip [4]byte
	for i, part := range parts {
		width := 1
		if i == len(parts)-1 {
			width = 4 - i // The last number fills the bytes that are left.
		}
		n, err := strconv.ParseUint(part, 0, 8*width)
		if err != nil {
			return "", false
		}
		for at := i + width - 1; at >= i; at-- {
			ip[at] = byte(n)
			n >>= 8
		}
	}
	return netip.AddrFrom4(ip).String(), true
}

func isIP(host string) bool { return strings.Contains(host, ":") || isDigit(topLevel(host)[0]) }

// topLevel returns a host's last label.
func topLevel(host string) string { return host[strings.LastIndexByte(host, '.')+1:] }

// site returns a host without the "www." that makes no difference to who runs it.
func site(host string) string {
	if bare, ok := strings.CutPrefix(host, "www."); ok && !isPublicSuffix(bare) {
		return bare
	}
	return host
}

// parseAddress reads a bare mail address. It refuses quotes, "%" and "!", by which a mailbox can name a further host.
func parseAddress(text string) (destination, bool) {
	mailbox, domain, _ := strings.Cut(text, "@")
	if mailbox == "" || len(mailbox) > maxMailboxChars || !all(mailbox, isMailboxByte) {
		return destination{}, false
	}
	name, ok := parseHost(strings.TrimSuffix(strings.TrimPrefix(domain, "["), "]"))
	if !ok {
		return destination{}, false
	}
	if name == "c.us" || name == "s.whatsapp.net" { // WhatsApp writes a phone number like this.
		return parsePhone("+" + strings.TrimPrefix(mailbox, "+"))
	}
	return destination{address, lowerASCII(mailbox) + "@" + name}, true
}
