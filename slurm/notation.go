package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxNodes is several times the size of any cluster.
const maxNodes = 1 << 20

var errTooManyNodes = fmt.Errorf("more than %d nodes", maxNodes)

// expandHosts reads a node list such as n[01-03,7],gpu[1-2] or r[1-2]n[1-8].
func expandHosts(list string) ([]string, error) {
	var hosts []string
	names := []string{""} // those of the present item, so far
	for rest := list + ","; rest != ""; {
		i := strings.IndexAny(rest, "[],")
		literal, mark := rest[:i], rest[i]
		endings := []string{""}
		rest = rest[i+1:]
		if mark != ',' {
			ranges, after, closed := strings.Cut(rest, "]")
			if mark == ']' || !closed {
				return nil, errors.New("unmatched bracket")
			}
			var err error
			if endings, err = expandRanges(ranges); err != nil {
				return nil, err
			}
			rest = after
		}
		if len(hosts)+len(names)*len(endings) > maxNodes {
			return nil, errTooManyNodes
		}
		var longer []string
		for _, name := range names {
			for _, ending := range endings {
				longer = append(longer, name+literal+ending)
			}
		}
		if names = longer; mark == ',' {
			if names[0] == "" {
				return nil, errors.New("a node has no name")
			}
			hosts, names = append(hosts, names...), []string{""}
		}
	}
	return hosts, nil
}

func expandRanges(ranges string) (numbers []string, err error) {
	for item := range strings.SplitSeq(ranges, ",") {
		first, last, _ := strings.Cut(item, "-")
		low, lowErr := strconv.ParseUint(first, 10, 63)
		high, highErr := strconv.ParseUint(cmp.Or(last, first), 10, 63)
		if lowErr != nil || highErr != nil || low > high {
			return nil, fmt.Errorf("%q is not a range", item)
		}
		if uint64(len(numbers))+high-low >= maxNodes {
			return nil, errTooManyNodes
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(first), n))
		}
	}
	return numbers, nil
}

// expandCounts reads a count for each node, such as 72(x2),36.
func expandCounts(list string) (counts []int, err error) {
	for item := range strings.SplitSeq(list, ",") {
		each, repeats, _ := strings.Cut(strings.TrimSuffix(item, ")"), "(x")
		count, countErr := strconv.Atoi(each)
		nodes, nodesErr := strconv.Atoi(cmp.Or(repeats, "1"))
		if countErr != nil || nodesErr != nil || count < 1 || nodes < 1 {
			return nil, fmt.Errorf("%q is not a count", item)
		}
		if nodes > maxNodes-len(counts) {
			return nil, errTooManyNodes
		}
		counts = append(counts, slices.Repeat([]int{count}, nodes)...)
	}
	return counts, nil
}

const unlimited = time.Duration(math.MaxInt64)

// parseLimit reads a time limit: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. SLURM
// rounds it up to whole minutes.
func parseLimit(text string) (time.Duration, error) {
	if slices.Contains([]string{"infinite", "unlimited", "0", "-1"}, strings.ToLower(text)) {
		return unlimited, nil
	}
	parts := regexp.MustCompile(`^(?:(\d{1,4})-)?(\d{1,6})(?::(\d{1,6}))?(?::(\d{1,6}))?$`).FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a SLURM time limit: write minutes (90), hours:minutes:seconds (8:00:00) or days-hours (2-12)", text)
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if parts[1] == "" && parts[4] == "" {
		units[1], units[2] = time.Minute, time.Second
	}
	var limit time.Duration
	for i, unit := range units {
		n, _ := strconv.Atoi(parts[i+1])
		limit += time.Duration(n) * unit
	}
	return cmp.Or((limit + time.Minute - 1).Truncate(time.Minute), unlimited), nil
}
