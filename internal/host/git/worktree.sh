# Errand's work in a checkout. It is one script because each start of a sandbox takes time.
# Plain git uses Errand's index, in $GIT_DIR. The checkout's own repository is reached through own.
set -eu

own() { git --git-dir=.git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }

# Exit code 1 means that some paths were left out, such as a file that cannot be read.
add() { git add --all --ignore-errors || [ $? = 1 ]; }

copy_excludes() { [ ! -f .git/info/exclude ] || cp .git/info/exclude "$GIT_DIR/info/exclude"; }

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

# keep_ignored TREE makes what is ignored now stay ignored under the rules of another tree. No snapshot has those
# files, so they must not be deleted, and they must not be committed by surprise.
keep_ignored() {
	git ls-tree -z -r -t --name-only "$1" | tr '\0' '\n' >"$TMPDIR/tracked"
	mkdir -p .git/info
	git ls-files -z --others --ignored --exclude-standard --directory | tr '\0' '\n' | sed 's|/$||' >"$TMPDIR/listed"
	# A folder is also listed if all its files are ignored. Only the paths that a rule matches count.
	tr '\n' '\0' <"$TMPDIR/listed" | git check-ignore -z --stdin | tr '\0' '\n' |
		grep -vxFf "$TMPDIR/tracked" | sed 's/[][*?\\ ]/\\&/g; s|^|/|' >>.git/info/exclude
	copy_excludes
}

# restore TREE HEAD REF. It goes on past a file that it cannot write, which the next snapshot then shows.
restore() {
	git diff-index --cached --quiet "$1" -- '*.gitignore' || keep_ignored "$1"
	# Files are deleted only once the old ignore rules are back, because those may cover a file that the tree lacks.
	git read-tree --reset "$1"
	git checkout-index --all --force --index || :
	add
	git read-tree --reset -u "$1" || :

	rm -rf .git/index.lock .git/rebase-merge .git/rebase-apply .git/sequencer
	[ -z "$3" ] || own symbolic-ref HEAD "$3"
	if [ -n "$2" ]; then
		own update-ref --no-deref "${3:-HEAD}" "$2"
	elif [ -n "$3" ]; then
		own update-ref -d "$3"
	fi
	own reset --quiet
}

# refresh OLD NEW HEAD SOURCE fetches the source's branches and tags, and renames the ref OLD to NEW.
# git branch --move would need to write the config, which is locked.
refresh() {
	own -c maintenance.auto=false fetch --quiet --force --prune --tags --no-recurse-submodules "$4" 'refs/heads/*:refs/remotes/origin/*'
	own symbolic-ref HEAD "$2"
	[ -z "$3" ] || printf 'create %s %s\ndelete %s\n' "$2" "$3" "$1" | own update-ref --stdin
}

is_merging() { [ -n "$(own ls-files --unmerged)" ] || [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; }

# commit MESSAGE commits the paths on its input, each of which ends with a NUL.
commit() {
	if is_merging; then
		echo 'a merge or a rebase is unfinished; ask the agent to finish it' >&2
		exit 1
	fi
	own update-index -z --add --remove --replace --stdin
	if own diff --cached --check | grep 'conflict marker' >&2; then
		echo 'ask the agent to resolve that conflict, or to commit the file itself' >&2
		exit 1
	fi
	own diff --cached --quiet --ignore-submodules=dirty || own commit --quiet --no-gpg-sign --message "$1"
}

# unsaved TREE prints a line for each kind of work that a snapshot cannot hold. It takes the first snapshot's tree.
unsaved() {
	[ -z "$(own rev-parse --quiet --verify refs/stash)" ] || echo 'a stash'
	[ -z "$(own rev-list -1 --branches --not --remotes HEAD -- 2>/dev/null)" ] || echo 'commits on another branch'
	if is_merging || [ -f .git/MERGE_HEAD ]; then echo 'an unfinished merge'; fi
	if git diff-index --cached "$1" | grep -q '^:...... 160000' || [ -n "$(git diff-files --ignore-submodules=none --name-only)" ]; then
		echo 'a nested repository'
	fi
	[ -z "$(git ls-files --others --exclude-standard)" ] || echo 'files that git cannot add'
}

rm -f "$GIT_DIR/index.lock" # a killed git leaves it
copy_excludes
"$@"
