package cron

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines that have no zone database
	"unicode"
)

const (
	maxZoneLength = 100 // bytes; the longest name has 32
	zoneHint      = "give an IANA name, such as Europe/Berlin, Asia/Shanghai or UTC"
)

// zones holds the zones loaded so far by name, so that schedules share their tables.
var zones sync.Map

// LoadZone returns the zone with the given IANA name, in any letter case. It refuses the machine's
// own zone, which would make a schedule mean different things in different places.
func LoadZone(name string) (*time.Location, error) {
	if len(name) > maxZoneLength {
		return nil, fmt.Errorf("the time zone is longer than %d bytes: %s", maxZoneLength, zoneHint)
	}
	typed := strings.Join(strings.Fields(plain(name)), "_")
	spelling := respell(typed)
	switch spelling {
	case "":
		return nil, errors.New("the time zone is empty: " + zoneHint)
	case "Local", "Localtime":
		return nil, fmt.Errorf("the time zone %q differs from one machine to another: %s", name, zoneHint)
	}
	if zone, ok := zones.Load(spelling); ok {
		return zone.(*time.Location), nil
	}
	// A file system would forgive stray slashes and dots, and the built-in database would not.
	if !strings.Contains(typed, "//") && !strings.Contains(typed, ".") {
		if zone, err := time.LoadLocation(spelling); err == nil {
			zones.Store(spelling, zone)
			return zone, nil
		}
		if zone, err := time.LoadLocation(typed); err == nil { // a name newer than oddWords
			return zone, nil
		}
	}
	return nil, fmt.Errorf("the time zone %q is unknown: %s", name, zoneHint)
}

// oddWords are the words in zones' names that are not a capital followed by small letters.
const oddWords = "au es of BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo " +
	"ACT CDT CET CHAT CST EDT EET EST GB GMT HST IN LHI MDT MET MST NSW NZ PDT PRC PST ROC ROK SU UCT US UTC W WET"

// respell gives a name the letter case that the zone database uses, which cannot be listed.
func respell(name string) string {
	var spelling strings.Builder
	for name != "" {
		end := strings.IndexFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) })
		if end < 0 {
			end = len(name)
		}
		if end == 0 {
			spelling.WriteByte(name[0])
			name = name[1:]
			continue
		}
		spelling.WriteString(respellWord(name[:end]))
		name = name[end:]
	}
	return spelling.String()
}

func respellWord(word string) string {
	for odd := range strings.FieldsSeq(oddWords) {
		if strings.EqualFold(word, odd) {
			return odd
		}
	}
	return strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
}
