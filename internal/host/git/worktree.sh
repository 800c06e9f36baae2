# Errand's work in a checkout. It is one script because each start of a sandbox takes time.
# Plain git uses Errand's index, in $GIT_DIR. The checkout's own repository is reached through own.
set -eu

own() { git --git-dir=.git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }

# Exit code 1 means that some paths were left out, such as a file that cannot be read.
add() { git add --all --ignore-errors || [ $? = 1 ]; }

# Makes the index have exactly those ignored files that the checkout's repository tracks.
follow_ignore_rules() {
	git ls-files -z --cached --ignored --exclude-standard | git update-index -z --force-remove --stdin
	own ls-files -z --cached --ignored --exclude-standard | git update-index -z --add --remove --stdin
}

# snapshot COMMIT TREE HEAD takes the last snapshot. It prints the tree, the head, its ref and the commit of
# the new one, each on a line. If that commit is new, a pack of the new objects follows.
snapshot() {
	add
	tree=$(git write-tree)
	head=$(own rev-parse --quiet --verify 'HEAD^{commit}' 2>/dev/null || :)
	ref=$(own symbolic-ref --quiet HEAD 2>/dev/null || :)
	if [ "$head" != "$3" ] || { [ "$tree" != "$2" ] && ! git diff-tree -r --quiet "$2" "$tree" -- '*.gitignore'; }; then
		follow_ignore_rules
		tree=$(git write-tree)
	fi
	if [ "$tree $head" = "$2 $3" ]; then
		printf '%s\n' "$tree" "$head" "$ref" "$1"
		return
	fi
	last=${1#"$head"} # empty if both parents would be the same
	commit=$(git -c user.name=Errand -c user.email=errand@localhost commit-tree -m 'Work in progress' ${head:+-p "$head"} ${last:+-p "$last"} "$tree")
	printf '%s\n' "$tree" "$head" "$ref" "$commit"
	printf '%s\n' "$commit" ${1:+"^$1"} | git pack-objects --quiet --revs --stdout
}

# restore TREE HEAD REF. It goes on past a file that it cannot write, which the next snapshot then shows.
restore() {
	# Files are deleted only once the old ignore rules are back, because those may cover a file that the tree lacks.
	git read-tree --reset "$1"
	git checkout-index --all --force --index || :
	for _ in 1 2 3; do # deleting a .gitignore can reveal more files
		add
		[ "$(git write-tree)" != "$1" ] || break
		git read-tree --reset -u "$1" || :
	done

	rm -rf .git/index.lock .git/rebase-merge .git/rebase-apply .git/sequencer
	[ -z "$3" ] || own symbolic-ref HEAD "$3"
	if [ -n "$2" ]; then
		own update-ref --no-deref "${3:-HEAD}" "$2"
	elif [ -n "$3" ]; then
		own update-ref -d "$3"
	fi
	own reset --quiet
}

# commit MESSAGE commits every change, if there is any.
commit() {
	if [ -n "$(own ls-files --unmerged)" ] || [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; then
		echo 'a merge or a rebase is unfinished; ask the agent to finish it' >&2
		exit 1
	fi
	own add --all
	own diff --cached --quiet --ignore-submodules=dirty || own commit --quiet --no-gpg-sign --message "$1"
}

rm -f "$GIT_DIR/index.lock" # a killed git leaves it
"$@"
