# ripgrep finds matches and ranks nothing. So a file scores for each keyword that it holds or is named after:
# more for a rare one, and a little more for repeats.
[ -n "$1" ] || exit 0
files=$(rg --files | wc -l)
keywords=$(printf '%s' "$1" | tr ' ' '|')
rg --only-matching --ignore-case --with-filename --no-line-number --null --regexp "$keywords" . |
    tr '\0' '\t' |
    awk -F '\t' -v files="$files" '
        { word = tolower($2); if (!count[$1, word]++) holders[word]++ }
        END {
            for (pair in count) {
                split(pair, part, SUBSEP)
                rarity = log(1 + files / holders[part[2]])
                in_name = index(tolower(part[1]), part[2]) > 0
                score[part[1]] += rarity * (count[pair] / (count[pair] + 2) + in_name)
            }
            for (path in score) printf "%.4f\t%s\n", score[path], substr(path, 3)
        }' |
    LC_ALL=C sort -t "$(printf '\t')" -k1,1rn -k2 |
    cut -f 2 |
    awk 'NR <= 50'
