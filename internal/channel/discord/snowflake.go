package discord

import (
	"errors"
	"strconv"
	"time"
)

// A snowflake is a Discord id. Zero means no id. It is a number, so it is safe in a URL path. Newer ids are
// greater.
type snowflake uint64

// parseSnowflake returns zero for text that is not an id.
func parseSnowflake(text string) snowflake {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0
	}
	return snowflake(n)
}

// snowflakeAt returns the smallest id that can be created at time t.
func snowflakeAt(t time.Time) snowflake {
	const epoch, timeShift = 1420070400000, 22
	return snowflake(max(0, t.UnixMilli()-epoch)) << timeShift
}

func (s snowflake) String() string { return strconv.FormatUint(uint64(s), 10) }

func (s snowflake) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s *snowflake) UnmarshalText(text []byte) error {
	*s = parseSnowflake(string(text))
	if *s == 0 && string(text) != "0" {
		return errors.New("an id is not a number")
	}
	return nil
}
