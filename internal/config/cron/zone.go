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

// zoneCache holds the zones loaded so far by name, so that schedules share their tables.
var zoneCache sync.Map

// LoadZone returns the zone with the given IANA name, in any letter case. It refuses the machine's
// own zone, which would make a schedule mean different things in different places.
func LoadZone(name string) (*time.Location, error) {
	if len(name) > maxZoneLength {
		return nil, fmt.Errorf("the time zone is longer than %d bytes: %s", maxZoneLength, zoneHint)
	}
	typed := strings.Join(strings.Fields(normalizeASCII(name)), "_")
	canonical := canonicalCase(typed)
	switch canonical {
	case "":
		return nil, errors.New("the time zone is empty: " + zoneHint)
	case "Local", "Localtime":
		return nil, fmt.Errorf("the time zone %q differs from one machine to another: %s", name, zoneHint)
	}
	if zone, ok := zoneCache.Load(canonical); ok {
		return zone.(*time.Location), nil
	}
	// A file system would forgive stray slashes and dots, and the built-in database would not.
	if !strings.Contains(typed, "//") && !strings.Contains(typed, ".") {
		if zone, err := time.LoadLocation(canonical); err == nil {
			zoneCache.Store(canonical, zone)
			return zone, nil
		}
		if zone, err := time.LoadLocation(typed); err == nil { // a name newer than irregularWords
			return zone, nil
		}
	}
	return nil, fmt.Errorf("the time zone %q is unknown: %s", name, zoneHint)
}

// irregularWords are the words in zones' names that are not a capital followed by small letters.
const irregularWords = "au es of BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo " +
	"ACT CDT CET CHAT CST EDT EET EST GB GMT HST IN LHI MDT MET MST NSW NZ PDT PRC PST ROC ROK SU UCT US UTC W WET"

// canonicalCase gives a name the letter case that the zone database uses, which cannot be listed.
func canonicalCase(name string) string {
	var canonical strings.Builder
	for name != "" {
		end := strings.IndexFunc(name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) })
		if end < 0 {
			end = len(name)
		}
		if end == 0 {
			canonical.WriteByte(name[0])
			name = name[1:]
			continue
		}
		canonical.WriteString(canonicalWordCase(name[:end]))
		name = name[end:]
	}
	return canonical.String()
}

func canonicalWordCase(word string) string {
	for irregular := range strings.FieldsSeq(irregularWords) {
		if strings.EqualFold(word, irregular) {
			return irregular
		}
	}
	return strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
}
