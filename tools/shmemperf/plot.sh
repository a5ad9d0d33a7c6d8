#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Plots the JSON of shmemperf --sweep, as SVG on stdout. Usage: plot.sh NAME.json...
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Bytes and nanoseconds, whichever unit the figure has
# shellcheck disable=SC2016 # the variables are jq's
POINTS='.figures[] | (.name | split("@")) as [$of, $size] | select($of == $figure) |
	"\($size) \(if .unit == "ns" then .value else ($size | tonumber) / .value end)"'

{
	echo 'set terminal svg size 900,640 font "sans,12" background "white"'
	echo 'set multiplot layout 2,2; set logscale xy; set grid; set key top left noenhanced'
	echo 'set xlabel "bytes"; set ylabel "time"; set format y "%.0s %cs"'
	echo 'set xtics ("8" 8, "512" 512, "32K" 32768, "2M" 2097152)'
	for figure in put get sum broadcast; do
		echo "set title '$figure'"
		lines=()
		for file; do
			name=$(basename "$file" .json | tr -cd 'A-Za-z0-9_.-')
			jq -r --arg figure "$figure" "$POINTS" "$file" >"$work/$figure-$name"
			lines+=("'$figure-$name' using 1:(\$2 * 1e-9) with linespoints title '$name',")
		done
		echo "plot ${lines[*]}"
	done
} >"$work/script"
cd "$work" && gnuplot script
