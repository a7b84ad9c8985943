package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Size is a count of bytes. It is written as a number, with a unit if you like: 16000, "16MiB", "2 GB".
type Size int64

func parseSize(text string) (Size, error) {
	number := strings.TrimRight(text, "BbIiKkMmGg")
	units := map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	unit, ok := units[strings.ToLower(text[len(number):])]
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if n *= unit; !ok || err != nil || !(n >= 0 && n < 1<<53) {
		return 0, errors.New(`a size, such as 16000 or "16MiB"`)
	}
	return Size(n), nil
}

func (s Size) String() string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if step := Size(1) << (30 - 10*i); s >= step && s%step == 0 {
			return fmt.Sprint(int64(s/step), unit)
		}
	}
	return fmt.Sprint(int64(s))
}
