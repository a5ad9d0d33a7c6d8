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

function cell(who, figure,    value) {
	if (!count[who, figure])
		return "-"
	value = median(who SUBSEP figure)
	return sprintf(unit[figure] == "GB/s" || value < 10 ? "%.2f" : "%.1f", value)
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

# Against the peer that does best. The device is ourselves, on the other backend.
function speedup(figure,    i, one, least) {
	least = "-"
	for (i = 1; i <= npeers; i++) {
		one = ratio(peers[i], "shmemdev", figure)
		if (peers[i] != "device" && one != "-" && (least == "-" || one + 0 < least + 0))
			least = one
	}
	return least
}

function heading(who) {
	return who == "openmpi" ? "Open MPI" : who
}

# With no figure, the headings
function row(figure,    i) {
	printf "%-" (width ? width : 14) "s %-5s", figure ? figure : "figure", figure ? unit[figure] : "unit"
	for (i = 0; i <= npeers + ("limit" in present); i++)
		printf " %11s", figure ? cell(peers[i], figure) : heading(peers[i])
	if (npeers)
		printf " %15s", figure ? speedup(figure) : "times as fast"
	if ("limit" in present)
		printf " %12s", figure ? ratio("shmemdev", "limit", figure) : "times limit"
	printf "\n"
}

# A figure from which a noisy baseline was subtracted can come out below zero, and then means nothing.
NF == 4 && $3 + 0 >= 0 {
	if (!($2 in unit))
		figures[++nfigures] = $2
	if (!($1 in present) && $1 != "shmemdev" && $1 != "limit")
		peers[++npeers] = $1
	unit[$2] = $4
	present[$1]
	sample[$1, $2, ++count[$1, $2]] = $3 + 0
}

END {
	peers[0] = "shmemdev"
	peers[npeers + 1] = "limit"
	row("")
	for (k = 1; k <= nfigures; k++)
		row(figures[k])
}
