package gate_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// verifyByTheDocs follows "Format" in docs/evidence.md step by step, with only the standard library.
func verifyByTheDocs(export, trusted, earlier string) error {
	lines := strings.Split(strings.TrimSuffix(export, "\n"), "\n")
	var header struct {
		Format     string   `json:"format"`
		Checkpoint string   `json:"checkpoint"`
		Handovers  []string `json:"handovers"`
	}
	err := json.Unmarshal([]byte(lines[0]), &header)
	if again, _ := json.Marshal(header); err != nil || header.Format != "toolgate-evidence/1" || string(again) != lines[0] {
		return errors.New("step 1: the header")
	}

	var leaves [][]byte
	previous := make([]byte, sha256.Size)
	for i, line := range lines[1:] {
		parts := recordLine.FindStringSubmatch(line)
		if parts == nil {
			return fmt.Errorf("step 2: the form of record %d", i+1)
		}
		previous = hash([]byte{0}, previous, []byte(parts[3]))
		if leaves = append(leaves, previous); parts[1] != strconv.Itoa(i+1) || parts[2] != hex.EncodeToString(previous) {
			return fmt.Errorf("step 2: record %d", i+1)
		}
	}
	holds := func(size, root string) bool {
		n, err := strconv.Atoi(size)
		return err == nil && n >= 0 && n <= len(leaves) && base64.StdEncoding.EncodeToString(treeHash(leaves[:n])) == root
	}

	keys, vouched := []string{trusted}, true
	for i, handover := range header.Handovers {
		text := textOf(handover)
		if i == 0 {
			keys, vouched = []string{text[1]}, text[1] == trusted
		}
		both := signed(handover, text[1], text[2])
		if text[0] != "toolgate key handover" || text[1] != keys[i] || !holds(text[3], text[4]) || !both && !signed(handover, text[2]) {
			return fmt.Errorf("step 3: handover %d", i+1)
		}
		keys, vouched = append(keys, text[2]), vouched && both || text[2] == trusted
	}
	if !vouched {
		return errors.New("step 4: the trusted key")
	}

	text := textOf(header.Checkpoint)
	foreign := slices.ContainsFunc(keys, func(key string) bool { return !strings.HasPrefix(key, text[0]+"+") })
	if foreign || !signed(header.Checkpoint, keys[len(keys)-1]) || text[4] != "key "+strconv.Itoa(len(keys)) || text[1] != strconv.Itoa(len(leaves)) || !holds(text[1], text[2]) {
		return errors.New("step 5: the checkpoint")
	}

	kept := textOf(earlier)
	signer := slices.IndexFunc(keys, func(key string) bool { return signed(earlier, key) })
	if earlier != "" && (kept[0] != text[0] || !holds(kept[1], kept[2]) || signer < 0 || kept[4] != "key "+strconv.Itoa(signer+1)) {
		return errors.New("step 6: the earlier checkpoint")
	}
	return nil
}

var recordLine = regexp.MustCompile(`^\{"seq":([0-9]+),"hash":"([0-9a-f]{64})","record":(.*)\}$`)

func hash(parts ...[]byte) []byte {
	sum := sha256.Sum256(bytes.Join(parts, nil))
	return sum[:]
}

func treeHash(leaves [][]byte) []byte {
	switch len(leaves) {
	case 0:
		return hash()
	case 1:
		return leaves[0]
	}
	k := 1
	for 2*k < len(leaves) {
		k *= 2
	}
	return hash([]byte{1}, treeHash(leaves[:k]), treeHash(leaves[k:]))
}

func textOf(note string) []string {
	return append(strings.Split(note, "\n"), make([]string, 5)...)[:5]
}

// signed reports whether a note has the signature of each key, in order, and nothing else.
func signed(note string, keys ...string) bool {
	text := strings.Join(textOf(note), "\n") + "\n"
	rest, ok := strings.CutPrefix(note, text+"\n")
	for _, key := range keys {
		parts := append(strings.SplitN(key, "+", 3), "", "")
		public, _ := base64.StdEncoding.DecodeString(parts[2])
		id := hash([]byte(parts[0]+"\n"), public)[:4]
		line, after, ended := strings.Cut(rest, "\n")
		encoded, named := strings.CutPrefix(line, "— "+parts[0]+" ")
		signature, err := base64.StdEncoding.Strict().DecodeString(encoded)
		ok = ok && ended && named && err == nil && len(public) == 33 && public[0] == 1 && parts[1] == hex.EncodeToString(id) &&
			bytes.HasPrefix(signature, id) && ed25519.Verify(public[1:], []byte(text), signature[4:])
		rest = after
	}
	return ok && rest == ""
}
