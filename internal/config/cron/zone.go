package cron

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Some machines have no zone database.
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
	// Reject extra slashes and dots, which a zone database on disk accepts but the built-in one does not.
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

var zoneWord = regexp.MustCompile(`[A-Za-z]+`)

// irregularWords lists the words in zone names that are not capitalized like "Berlin".
const irregularWords = "au es of BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo " +
	"ACT CDT CET CHAT CST EDT EET EST GB GMT HST IN LHI MDT MET MST NSW NZ PDT PRC PST ROC ROK SU UCT US UTC W WET"

// canonicalCase converts a name to the zone database's letter case. It uses rules, because Go cannot list zones.
func canonicalCase(name string) string {
	return zoneWord.ReplaceAllStringFunc(name, func(word string) string {
		for irregular := range strings.FieldsSeq(irregularWords) {
			if strings.EqualFold(word, irregular) {
				return irregular
			}
		}
		return strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
	})
}
