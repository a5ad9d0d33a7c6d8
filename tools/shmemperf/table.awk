# SPDX-License-Identifier: MIT
# Turns lines of "contender figure value unit" into a table of medians and ratios.
# Ratios are of times, also where the figure is a rate.

function median(key,    n, i, j, sorted) {
	n = count[key]
	for (i = 1; i <= n; i++) {
		for (j = i; j > 1 && sorted[j - 1] > sample[key, i]; j--)
			sorted[j] = sorted[j - 1]
		sorted[j] = sample[key, i]
	}
	return (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
}

function cell(who, figure) {
	if (!count[who, figure])
		return "-"
	return sprintf(unit[figure] == "GB/s" ? "%.2f" : "%.1f", median(who SUBSEP figure))
}

# How many times as long as b does a take?
function ratio(a, b, figure,    x, y) {
	if (!count[a, figure] || !count[b, figure])
		return "-"
	x = median(a SUBSEP figure)
	y = median(b SUBSEP figure)
	if (!x || !y)
		return "-"
	return sprintf("%.2f", unit[figure] == "GB/s" ? y / x : x / y)
}

function row(figure, its_unit, ours, peer, limit, speedup, overhead) {
	printf "%-" (width ? width : 14) "s %-5s %11s", figure, its_unit, ours
	if ("openmpi" in present)
		printf " %11s", peer
	if ("limit" in present)
		printf " %11s", limit
	if ("openmpi" in present)
		printf " %15s", speedup
	if ("limit" in present)
		printf " %12s", overhead
	printf "\n"
}

NF == 4 {
	if (!($2 in unit))
		figures[++nfigures] = $2
	unit[$2] = $4
	present[$1]
	sample[$1, $2, ++count[$1, $2]] = $3 + 0
}

END {
	row("figure", "unit", "shmemdev", "Open MPI", "limit", "times as fast", "times limit")
	for (k = 1; k <= nfigures; k++) {
		f = figures[k]
		row(f, unit[f], cell("shmemdev", f), cell("openmpi", f), cell("limit", f),
		    ratio("openmpi", "shmemdev", f), ratio("shmemdev", "limit", f))
	}
}
