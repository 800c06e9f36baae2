package cron

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Some machines have no zone database.
	"unicode"
)

const (
	maxZoneLength = 100 // In bytes. The longest real name has 32.
	zoneHint      = "give an IANA name, such as Europe/Berlin, Asia/Shanghai or UTC"
)

// zoneCache maps names to loaded zones, so that schedules in one zone share its tables.
var zoneCache sync.Map

// LoadZone returns the zone with the given IANA name, in any letter case. It rejects "Local", because a schedule
// would then fire at different times on different machines.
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
	// Reject extra slashes and dots. A zone database on disk would accept them, but the built-in database would
	// not.
	if !strings.Contains(typed, "//") && !strings.Contains(typed, ".") {
		if zone, err := time.LoadLocation(canonical); err == nil {
			zoneCache.Store(canonical, zone)
			return zone, nil
		}
		if zone, err := time.LoadLocation(typed); err == nil { // The name may be newer than irregularWords.
			return zone, nil
		}
	}
	return nil, fmt.Errorf("the time zone %q is unknown: %s", name, zoneHint)
}

// irregularWords lists the words in zone names that are not capitalized like "Berlin".
const irregularWords = "au es of BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo " +
	"ACT CDT CET CHAT CST EDT EET EST GB GMT HST IN LHI MDT MET MST NSW NZ PDT PRC PST ROC ROK SU UCT US UTC W WET"

// canonicalCase converts a name to the letter case of the zone database. It uses rules, because Go cannot list the
// database's names.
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
