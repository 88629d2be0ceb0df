//! Reads the Markdown pages, so that tests can run what they show.

use std::fs;
use xtask::paths;

/// The heading in `docs/first-trace.md` whose blocks make one project, which has a test of its own.
pub const WALK: &str = "A first trace";

/// The logs that commands in the docs read, and the example whose boot prints each.
pub const BOOT_LOGS: [(&str, &str); 2] =
    [("boot.log", "riscv64-u-boot"), ("slower.log", "riscv64-u-boot-slower")];

/// One Markdown file.
pub struct Page {
    /// From the top of the checkout.
    pub path: String,
    /// What is outside the blocks.
    pub prose: String,
    /// The fenced blocks, in order.
    pub blocks: Vec<Block>,
}

/// One fenced block.
pub struct Block {
    /// The word after the opening fence.
    pub language: String,
    /// What is between the fences.
    pub text: String,
    /// The last heading before it.
    pub heading: String,
    /// How many bytes of the page's prose come before it.
    pub place: usize,
}

impl Page {
    /// Reads the file at `path`, which is from the top of the checkout.
    pub fn read(path: &str) -> Self {
        let text = fs::read_to_string(paths::root().join(path)).unwrap();
        let mut page = Self { path: path.into(), prose: String::new(), blocks: Vec::new() };
        for (index, part) in text.split("```").enumerate() {
            if index % 2 == 0 {
                page.prose += part;
            } else {
                let (language, text) = part.split_once('\n').unwrap();
                let heading = page.headings().last().unwrap().into();
                let place = page.prose.len();
                page.blocks.push(Block {
                    language: language.into(),
                    text: text.into(),
                    heading,
                    place,
                });
            }
        }
        page
    }

    /// Its headings, without their `#`.
    pub fn headings(&self) -> impl Iterator<Item = &str> {
        self.prose.lines().filter_map(|line| Some(line.strip_prefix('#')?.split_once(' ')?.1))
    }

    /// The text of each block in `language`.
    pub fn blocks_in(&self, language: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |block| block.language == language).map(|block| &*block.text)
    }

    /// The command of each `console` block, and the output that the block shows.
    pub fn transcripts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.blocks_in("console")
            .map(|block| block.strip_prefix("$ ").unwrap().split_once('\n').unwrap())
    }
}

/// All pages, less the blocks under [`WALK`].
pub fn pages() -> Vec<Page> {
    let others = ["README.md", "core/README.md", "host/README.md"].map(String::from);
    let paths = files_in("docs", ".md").into_iter().chain(others);
    let mut pages: Vec<_> = paths.map(|path| Page::read(&path)).collect();
    pages.iter_mut().for_each(|page| page.blocks.retain(|block| block.heading != WALK));
    pages
}

/// The files in a folder of the checkout whose names end in `extension`.
pub fn files_in(folder: &str, extension: &str) -> Vec<String> {
    let entries = fs::read_dir(paths::root().join(folder)).unwrap();
    let paths = entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()));
    paths.filter(|path| path.ends_with(extension)).collect()
}

/// Whether a command names one of [`BOOT_LOGS`], and so needs U-Boot and Linux.
pub fn reads_a_boot_log(command: &str) -> bool {
    command.split(' ').any(|word| BOOT_LOGS.iter().any(|(log, _)| word == *log))
}

/// Each line that is `shown` must be `printed`. Figures and bars move with the compiler, so only the words count.
pub fn assert_prints(printed: &str, shown: &str) {
    let words = |line: &str| {
        let words = line.split(|c: char| !c.is_ascii_alphabetic());
        Vec::from_iter(words.filter(|word| !["", "ns", "us", "ms"].contains(word))).join(" ")
    };
    for line in shown.lines().filter(|line| !words(line).is_empty()) {
        assert!(printed.lines().any(|own| words(own) == words(line)), "no `{line}` in:\n{printed}");
    }
}
