package yamlfile

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// ParseBool parses true, yes, on, false, no or off, in any letter case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

// ParseInt parses a whole number. A leading zero does not make it octal, and _ may separate its digits.
func ParseInt(text string) (int, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(text), "_", ""))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errors.New("is too large")
	case err != nil:
		return 0, errors.New("must be a whole number, in digits only")
	}
	return n, nil
}

// ParseSize parses a number of bytes such as 500MB, 1.5 GB or 10GiB. KB and K are 1,000 bytes, and KiB is 1,024.
func ParseSize(text string) (int64, error) {
	text = strings.TrimSpace(text)
	n, err := humanize.ParseBytes(text)
	switch {
	case err != nil || n > math.MaxInt64 || strings.Contains(text, ","): // "1,5GB" would be read as 15GB.
		return 0, errors.New("must be a size such as 500MB, 1.5GB or 10GiB")
	case strings.Trim(text, "0123456789.") == "":
		return 0, errors.New("needs a unit after the number, as in 500MB or 10GiB")
	}
	return int64(n), nil
}

// ParseDuration parses a duration such as 500ms, 90s, 10m, 1h30m or 2d. Unlike time.ParseDuration, it accepts days
// of 24 hours and full words such as "minutes".
func ParseDuration(text string) (time.Duration, error) {
	const digits = "0123456789."
	malformed := errors.New("must be a length of time such as 90s, 10m, 1h30m or 2d")
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "" {
		return 0, malformed
	}
	if strings.Trim(rest, digits) == "" {
		return 0, errors.New("needs a unit after the number: s, m, h or d, as in 90s or 10m")
	}
	var total float64
	for rest != "" {
		afterNumber := strings.TrimLeft(rest, digits)
		number, err := strconv.ParseFloat(rest[:len(rest)-len(afterNumber)], 64)
		rest = strings.TrimLeftFunc(afterNumber, func(r rune) bool { return !strings.ContainsRune(digits, r) })
		unit := timeUnit(strings.TrimSpace(afterNumber[:len(afterNumber)-len(rest)]))
		if err != nil || unit == 0 {
			return 0, malformed
		}
		total += number * float64(unit)
	}
	if total >= math.MaxInt64 {
		return 0, errors.New("is too long")
	}
	return time.Duration(math.Round(total)), nil
}

func timeUnit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}
