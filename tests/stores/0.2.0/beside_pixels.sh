#!/bin/bash
# From pixels.csv, writes a weight for each sample, and a copy in which every eleventh entry is missing.
awk -F, 'NR == 1 { for (j = 1; j <= NF; ++j) print 1 + j % 7 }' pixels.csv >weights.csv
awk -F, -v OFS=, '{ for (j = 1; j <= NF; ++j) if ((NR * NF + j) % 11 == 0) $j = "NA"; print }' pixels.csv >holed.csv
