//! The layouts of a program's types, from its DWARF: as much of them as a future's state needs.

use gimli::{AttributeValue, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;
use std::path::PathBuf;

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Reader<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// A type's offset in `.debug_info`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct TypeId(usize);

#[derive(Default)]
pub(super) struct Type {
    /// The name without its module path, but with its generic parameters.
    pub(super) name: String,
    /// For a closure or an async body: the module and the function that it is written in.
    pub(super) home: Option<[String; 2]>,
    pub(super) size: u64,
    pub(super) pointee: Option<TypeId>,
    pub(super) members: Vec<Member>,
    /// For an enum or an async body: the member that says which variant it is in.
    pub(super) tag: Option<Member>,
    /// Each variant, with its value of the tag. The variant with `None` has every value that no other has.
    pub(super) variants: Vec<(Option<u64>, Member)>,
    pub(super) first_parameter: Option<TypeId>,
}

pub(super) struct Member {
    pub(super) name: String,
    pub(super) offset: u64,
    pub(super) type_id: TypeId,
    /// For a variant of an async body: the file and the line of its `.await`.
    pub(super) source: Option<(PathBuf, u64)>,
}

#[derive(Default)]
pub(super) struct Types(FxHashMap<TypeId, Type>);

/// A DWARF entry that encloses the one being read.
enum Parent {
    Namespace(String),
    Type(TypeId),
    Variants(TypeId),
    Variant(TypeId, Option<u64>),
    Other,
}

impl Types {
    /// Reads the types in `elf`. If its debug information is damaged, the result has the types before the damage.
    pub(super) fn parse(elf: &[u8]) -> Self {
        let mut types = Self::default();
        if let Ok(file) = object::File::parse(elf) {
            let _ = types.read_units(&file);
        }
        types
    }

    pub(super) fn get(&self, id: TypeId) -> Option<&Type> {
        self.0.get(&id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (TypeId, &Type)> {
        self.0.iter().map(|(id, own)| (*id, own))
    }

    fn read_units(&mut self, file: &object::File) -> gimli::Result<()> {
        let dwarf = gimli::Dwarf::load(|id| {
            let bytes = file.section_by_name(id.name()).and_then(|section| section.data().ok());
            Ok::<_, gimli::Error>(EndianSlice::new(bytes.unwrap_or_default(), LittleEndian))
        })?;
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            let (mut entries, mut parents) = (unit.entries(), Vec::new());
            while let Some(entry) = entries.next_dfs()? {
                parents.truncate(entry.depth().max(0) as usize);
                let own = self.read_entry(unit.unit_ref(&dwarf), entry, &parents);
                parents.push(own.unwrap_or(Parent::Other));
            }
        }
        Ok(())
    }

    fn read_entry<'a>(
        &mut self,
        unit: Unit<'a>,
        entry: &Entry<'a>,
        parents: &[Parent],
    ) -> Option<Parent> {
        match (entry.tag(), parents.last()?) {
            (gimli::DW_TAG_namespace, _) => return Some(Parent::Namespace(name(unit, entry))),
            (gimli::DW_TAG_variant_part, &Parent::Type(id)) => return Some(Parent::Variants(id)),
            (gimli::DW_TAG_variant, &Parent::Variants(id)) => {
                return Some(Parent::Variant(id, number(entry, gimli::DW_AT_discr_value)));
            }
            (gimli::DW_TAG_member, Parent::Type(id)) => {
                self.0.get_mut(id)?.members.push(member(unit, entry)?)
            }
            (gimli::DW_TAG_member, Parent::Variants(id)) => {
                self.0.get_mut(id)?.tag = member(unit, entry)
            }
            (gimli::DW_TAG_member, Parent::Variant(id, value)) => {
                let variant = Member { source: source(unit, entry), ..member(unit, entry)? };
                self.0.get_mut(id)?.variants.push((*value, variant))
            }
            (gimli::DW_TAG_template_type_parameter, Parent::Type(id)) => {
                self.0.get_mut(id)?.first_parameter.get_or_insert(type_of(unit, entry)?);
            }
            (
                gimli::DW_TAG_structure_type | gimli::DW_TAG_pointer_type | gimli::DW_TAG_base_type,
                _,
            ) => {
                let id = TypeId(entry.offset().to_debug_info_offset(&unit.header)?.0);
                self.0.insert(id, new_type(unit, entry, parents));
                return Some(Parent::Type(id));
            }
            _ => {}
        }
        None
    }
}

fn new_type<'a>(unit: Unit<'a>, entry: &Entry<'a>, parents: &[Parent]) -> Type {
    let name = name(unit, entry);
    // The compiler's own names, such as `{impl#2}` and `{closure_env#0}`, are in braces.
    let mut written = parents.iter().rev().filter_map(|parent| match parent {
        Parent::Namespace(name) if !name.starts_with('{') => Some(name.clone()),
        _ => None,
    });
    let home = name.starts_with('{').then(|| {
        let function = written.next().unwrap_or_default();
        [written.next().unwrap_or_default(), function]
    });
    let is_pointer = entry.tag() == gimli::DW_TAG_pointer_type;
    let address_size = is_pointer.then_some(unit.encoding().address_size.into());
    let size = number(entry, gimli::DW_AT_byte_size).or(address_size).unwrap_or(0);
    let pointee = type_of(unit, entry).filter(|_| is_pointer);
    Type { name, home, size, pointee, ..Type::default() }
}

fn member<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<Member> {
    let offset = number(entry, gimli::DW_AT_data_member_location)?;
    Some(Member { name: name(unit, entry), offset, type_id: type_of(unit, entry)?, source: None })
}

fn text<'a>(unit: Unit<'a>, value: AttributeValue<Reader<'a>>) -> Option<String> {
    Some(unit.attr_string(value).ok()?.to_string_lossy().into())
}

fn name<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> String {
    entry.attr_value(gimli::DW_AT_name).and_then(|name| text(unit, name)).unwrap_or_default()
}

fn number(entry: &Entry, attribute: gimli::DwAt) -> Option<u64> {
    entry.attr(attribute)?.udata_value()
}

fn type_of<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<TypeId> {
    match entry.attr_value(gimli::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => {
            Some(TypeId(offset.to_debug_info_offset(&unit.header)?.0))
        }
        AttributeValue::DebugInfoRef(offset) => Some(TypeId(offset.0)),
        _ => None,
    }
}

/// The file and the line at which `entry` is declared. The path is as the compiler was given it, and so is relative
/// for the application's own files.
fn source<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<(PathBuf, u64)> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(number(entry, gimli::DW_AT_decl_file)?)?;
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let folder = PathBuf::from(folder.and_then(|folder| text(unit, folder)).unwrap_or_default());
    Some((folder.join(text(unit, file.path_name())?), number(entry, gimli::DW_AT_decl_line)?))
}
