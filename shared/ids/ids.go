// Package ids mints the identifiers that leave the gateway. Each holds at
// least 128 random bits, so none can be guessed.
package ids

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Pattern is a regular expression for what Random returns.
const Pattern = `[a-z2-7]{26}`

// Shards is the number of partitions that a busy kind of row is spread over.
const Shards = 16

// Alphabet has the characters that Random uses.
const Alphabet = "abcdefghijklmnopqrstuvwxyz234567"

// Random returns 26 lower-case base32 characters.
func Random() string { return strings.ToLower(rand.Text()[:26]) }

// New returns prefix, an underscore and a random part.
func New(prefix string) string { return prefix + "_" + Random() }

// Ordered is like New, and ids of one prefix sort by time, to the millisecond.
func Ordered(prefix string, now time.Time) string {
	return Before(prefix, now) + Random()
}

// Before returns a text that sorts before every Ordered id from a time on, and after every earlier one.
func Before(prefix string, t time.Time) string {
	return fmt.Sprintf("%s_%09s", prefix, strconv.FormatInt(t.UnixMilli(), 36))
}

// Shard returns the shard, below Shards, that holds the row with this id.
func Shard(id string) int {
	if id == "" {
		return 0
	}
	return max(0, strings.IndexByte("abcdefghijklmnopqrstuvwxyz234567", id[len(id)-1])) % Shards
}
