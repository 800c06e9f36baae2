package i18n

import "fmt"

// CheckoutPhrases are the messages about projects and their checkouts.
type CheckoutPhrases struct {
	// What Errand is doing. These are plain text.
	Fetching, SettingUp, Restoring string // project
	Pushing                        string // branch

	OneFile   string // added lines, deleted lines
	ManyFiles string // files, added lines, deleted lines

	UsesLFS        string
	HasSubmodules  string
	LeftOut        string
	NotRecorded    string
	NotRestored    string // paths
	WorkLeftBehind string // limit in MiB

	NoChanges  string
	DiffOf     string // summary, branch
	Binary     string
	DiffIsCut  string // run id
	DiffInFull string // run id

	Undone, UndoneWithCommits string // summary
	UndoneCommits             string
	UndoAgain                 string
	NothingToUndo             string

	Pushed        string // branch, commit, summary
	NothingToPush string

	PullRequest               string // URL
	HowToPropose, HowToRevise string

	Current        string // project
	OnBranch       string // branch
	NoProject      string
	NoArguments    string // command
	Choices        string // projects
	Switched       string // project
	SwitchedToNone string
	OnProject      string // project
}

// Summary describes a change, as in "3 files, +40 −7".
func (p *CheckoutPhrases) Summary(files, added, deleted int) string {
	if files == 1 {
		return fmt.Sprintf(p.OneFile, added, deleted)
	}
	return fmt.Sprintf(p.ManyFiles, files, added, deleted)
}

var englishCheckout = CheckoutPhrases{
	Fetching:  "Making a checkout of %s",
	SettingUp: "Setting up %s",
	Restoring: "Bringing back the checkout of %s",
	Pushing:   "Pushing %s",

	OneFile:   "1 file, +%d −%d",
	ManyFiles: "%d files, +%d −%d",

	UsesLFS:        "This project uses Git LFS. The checkout has pointers in place of those files, and a change to them cannot be pushed.",
	HasSubmodules:  "This project's submodules are empty in the checkout. To fill them, add `git submodule update --init` to its `setup`.",
	LeftOut:        "⚠️ Some paths are not in the diff, and cannot be undone:",
	NotRecorded:    "⚠️ The changes are in the checkout, but they could not be recorded:",
	NotRestored:    "⚠️ These could not be put back: %s",
	WorkLeftBehind: "⚠️ This checkout has moved to another machine. Only its first %d MiB of changes could come along; the later ones stay on the old machine.",

	NoChanges:  "Nothing has changed yet.",
	DiffOf:     "%s on %s",
	Binary:     "binary",
	DiffIsCut:  "The file has only the start of the diff. `errand diff %s` prints all of it.",
	DiffInFull: "`errand diff %s` prints the diff.",

	Undone:            "Taken back: %s.",
	UndoneWithCommits: "Taken back, with its commits: %s.",
	UndoneCommits:     "The last turn's commits are taken back. The files are as they were.",
	UndoAgain:         "Send `/undo` again for the change before it.",
	NothingToUndo:     "There is nothing to take back.",

	Pushed:        "Pushed %s at %s: %s.",
	NothingToPush: "There is nothing to push.",

	PullRequest:  "Pull request: %s",
	HowToPropose: "Nothing is pushed yet. `/diff` shows the change, and `/pr` makes it a pull request.",
	HowToRevise:  "Nothing is pushed yet. `/diff` shows the change, and `/push` adds it to this pull request.",

	Current:        "This conversation works on %s.",
	OnBranch:       "Its branch is %s.",
	NoProject:      "This conversation has no project.",
	NoArguments:    "`/%s` takes no text after it, so nothing was done.",
	Choices:        "Send `/project NAME` to choose one: %s",
	Switched:       "This is a new session, on %s. Earlier work stays with its own session.",
	SwitchedToNone: "This is a new session, with no project. Earlier work stays with its own session.",
	OnProject:      "Project: %s",
}

var chineseCheckout = CheckoutPhrases{
	Fetching:  "正在检出 %s",
	SettingUp: "正在初始化 %s",
	Restoring: "正在恢复 %s 的工作副本",
	Pushing:   "正在推送 %s",

	OneFile:   "1 个文件，+%d −%d",
	ManyFiles: "%d 个文件，+%d −%d",

	UsesLFS:        "此项目使用 Git LFS。工作副本里这些文件只是指针，对它们的改动无法推送。",
	HasSubmodules:  "此项目的子模块在工作副本里是空的。如需填充，请在 `setup` 中加入 `git submodule update --init`。",
	LeftOut:        "⚠️ 有些路径不在差异中，也无法撤销：",
	NotRecorded:    "⚠️ 改动已在工作副本中，但未能记录：",
	NotRestored:    "⚠️ 以下内容未能还原：%s",
	WorkLeftBehind: "⚠️ 此工作副本已迁到另一台机器。只有最初 %d MiB 的改动能一起迁移，之后的改动仍在原来的机器上。",

	NoChanges:  "还没有任何改动。",
	DiffOf:     "%s，分支 %s",
	Binary:     "二进制",
	DiffIsCut:  "文件里只有差异的开头部分。`errand diff %s` 可输出全部内容。",
	DiffInFull: "`errand diff %s` 可输出差异。",

	Undone:            "已撤销：%s。",
	UndoneWithCommits: "已连同提交一起撤销：%s。",
	UndoneCommits:     "已撤销上一轮的提交，文件保持原样。",
	UndoAgain:         "再发一次 `/undo` 可撤销更早的改动。",
	NothingToUndo:     "没有可撤销的改动。",

	Pushed:        "已推送 %s（%s）：%s。",
	NothingToPush: "没有可推送的改动。",

	PullRequest:  "合并请求：%s",
	HowToPropose: "改动尚未推送。`/diff` 可查看改动，`/pr` 可发起合并请求。",
	HowToRevise:  "改动尚未推送。`/diff` 可查看改动，`/push` 可将其加入此合并请求。",

	Current:        "此对话的项目是 %s。",
	OnBranch:       "分支是 %s。",
	NoProject:      "此对话没有项目。",
	NoArguments:    "`/%s` 后面不能带文字，所以没有执行。",
	Choices:        "发送 `/project 名称` 可选择：%s",
	Switched:       "已在 %s 上开始新会话。之前的工作仍留在原来的会话里。",
	SwitchedToNone: "已开始不带项目的新会话。之前的工作仍留在原来的会话里。",
	OnProject:      "项目：%s",
}
