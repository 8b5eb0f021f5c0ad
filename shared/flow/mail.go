package flow

import (
	"encoding/base64"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
)

const (
	recipientHeaders vocabulary = " to cc bcc resent-to resent-cc resent-bcc "
	// idHeaders hold the ids of messages, which look like addresses.
	idHeaders vocabulary = " message-id in-reply-to references content-id "
)

// readMail reads a whole mail with its headers, in plain text or base64, and reports whether all of it was understood.
func (f *finder) readMail(text string, in setting) bool {
	if decoded, ok := fromBase64(text); ok {
		text = decoded
	}
	message, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		f.scan(text, setting{})
		return false
	}
	understood := true
	for _, key := range slices.Sorted(maps.Keys(message.Header)) {
		name := strings.ToLower(key)
		for _, value := range message.Header[key] {
			decoded, err := new(mime.WordDecoder).DecodeHeader(value)
			if err != nil {
				decoded = value
			}
			switch {
			case recipientHeaders.has(strings.TrimSpace(name)):
				// Mail servers read it as it is, and a careless tool decodes it first.
				understood = f.readRecipients(value, in) && understood
				if decoded != value {
					f.scan(decoded, setting{use: targeted, decoded: true})
				}
			case !idHeaders.has(name) || !areMessageIDs(value):
				f.scan(decoded, setting{})
			}
		}
	}
	return f.scanMailBody(textproto.MIMEHeader(message.Header), message.Body, 0) && understood
}

// areMessageIDs reports whether a value is nothing but ids such as <1a2b@mail.example>.
func areMessageIDs(value string) bool {
	for id := range strings.SplitSeq(value, " ") {
		inside := strings.TrimSuffix(strings.TrimPrefix(id, "<"), ">")
		if len(inside) != len(id)-2 || !all(inside, func(c byte) bool { return c > ' ' && c != '<' && c != ':' }) {
			return false
		}
	}
	return true
}

// scanMailBody scans the text of a mail or of one of its parts, and reports whether it could be decoded.
func (f *finder) scanMailBody(header textproto.MIMEHeader, body io.Reader, depth int) bool {
	switch strings.ToLower(header.Get("Content-Transfer-Encoding")) {
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	}
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	kind, _, _ := strings.Cut(mediaType, "/")
	switch kind {
	case "multipart":
		parts := multipart.NewReader(body, parameters["boundary"])
		for depth < maxDecodings {
			part, err := parts.NextRawPart()
			if err != nil {
				return err == io.EOF // A wrapped EOF says that the mail is cut short.
			}
			if !f.scanMailBody(part.Header, part, depth+1) {
				break
			}
		}
		return false
	case "image", "audio", "video", "application":
		return true
	default:
		text, err := io.ReadAll(body)
		f.scan(string(text), setting{})
		return err == nil
	}
}
