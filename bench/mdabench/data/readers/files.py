"""Read any supported file as a `Sheet`. Magic bytes determine the format, because extensions are often wrong."""

import gzip
import io
import zipfile
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from mdabench.data.dataset import check_size
from mdabench.data.readers.cells import MAX_FILE_BYTES, MAX_NUMERIC_LIST_WIDTH, Sheet, strip_indent, strip_rows
from mdabench.data.readers.text import read_text_sheet
from mdabench.support.errors import MdabenchError, unknown_name

_MEMBER_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".mat", ".npz", ".zip", ".csv", ".txt")


def split_location(location: str | Path) -> tuple[Path, str | None]:
    """Split `book.xlsx:Sheet`, `data.mat:variable` or `data.zip:links.csv` into a path and a member name."""
    path = Path(location).expanduser()
    file, _, member_name = str(path).rpartition(":")
    has_member = Path(file).suffix.lower() in _MEMBER_SUFFIXES and not path.exists()
    return (Path(file), member_name) if has_member else (path, None)


def read_table(location: str | Path, encoding: str | None = None) -> Sheet:
    path, member_name = split_location(location)
    try:
        _check_byte_count(path.stat().st_size, path.name)
        with path.open("rb") as file:
            table = _read_sheet(file, path.name, member_name, encoding)
    except MdabenchError:
        raise
    except Exception as error:  # each format's library raises different exceptions for a corrupt file
        if isinstance(error, OSError) and error.strerror:
            raise MdabenchError(f"Cannot read {path}: {error.strerror}.") from error
        raise MdabenchError(f"{path.name} is corrupt or not a valid {path.suffix} file ({error}).") from error
    if next(table.rows(), None) is None:
        raise table.make_error(None, "the file is empty.")
    return strip_indent(table)


def _read_sheet(
    file: IO[bytes], file_name: str, member_name: str | None, encoding: str | None, depth: int = 0
) -> Sheet:
    magic, suffix = file.read(8), PurePath(file_name.removesuffix(".gz")).suffix.lower()
    file.seek(0)
    if depth > 2:
        raise MdabenchError(f"{file_name} has archives nested {depth} deep, expected at most 2. Extract it first.")
    if magic.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=file).read(MAX_FILE_BYTES + 1)
        _check_byte_count(len(content), file_name)
        return _read_sheet(io.BytesIO(content), file_name, member_name, encoding, depth + 1)
    if magic.startswith(b"PK\x03\x04"):
        return _read_archive(file, file_name, member_name, encoding, depth)
    if magic.startswith(b"\xd0\xcf\x11\xe0") or suffix in (".xlsx", ".xlsm", ".ods"):
        return _read_workbook(file, file_name, member_name)
    if magic.startswith(b"\x93NUMPY") or suffix == ".npy":
        return _read_npy(file, file_name)
    if magic.startswith((b"MATLAB 5", b"MATLAB 7")) or suffix == ".mat":
        return _read_mat(file, file_name, member_name)
    return read_text_sheet(file.read(), file_name, encoding)


def _check_byte_count(byte_count: int, file_name: str) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise MdabenchError(
            f"{file_name} has at least {byte_count:,} bytes uncompressed, "
            f"past the limit of {MAX_FILE_BYTES >> 30} GB. Use a subset."
        )


def _read_archive(file: IO[bytes], file_name: str, member_name: str | None, encoding: str | None, depth: int) -> Sheet:
    with zipfile.ZipFile(file) as archive:
        entries = {entry.filename: entry for entry in archive.infolist() if not entry.is_dir()}
        _check_byte_count(sum(entry.file_size for entry in entries.values()), file_name)
        if entries.keys() & {"[Content_Types].xml", "mimetype"}:
            return _read_workbook(file, file_name, member_name)
        if {"format.npy", "shape.npy", "data.npy"} <= entries.keys():
            return _read_sparse(file, file_name)
        # macOS adds hidden files to every archive.
        members = {key.removesuffix(".npy"): key for key in entries if not PurePath(key).name.startswith(".")}
        requested = member_name and PurePath(member_name).as_posix().removesuffix(".npy")
        member = members[_select_member(file_name, requested, "file", list(members))]
        display_name = file_name if member.endswith(".npy") else PurePath(member).name
        return _read_sheet(io.BytesIO(archive.read(member)), display_name, None, encoding, depth + 1)


def _read_workbook(file: IO[bytes], file_name: str, member_name: str | None) -> Sheet:
    from python_calamine import CalamineWorkbook

    file.seek(0)
    with CalamineWorkbook.from_filelike(file) as book:
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        non_empty_names = [name for name, sheet in sheets.items() if sheet.height]
        sheet = sheets[_select_member(file_name, member_name, "sheet", non_empty_names)]
        return _convert_values(file_name, sheet.to_python(skip_empty_area=False))


def _read_mat(file: IO[bytes], file_name: str, member_name: str | None) -> Sheet:
    from scipy.io.matlab import loadmat, matfile_version, varmats_from_mat, whosmat

    if (version := matfile_version(file)[0]) > 1:
        raise MdabenchError(f"{file_name} is in MATLAB's v7.3 format. Save it with the option -v7.")
    matrices = {}
    for stream in [stream for _, stream in varmats_from_mat(file)] if version else [file]:
        with suppress(TypeError):  # SciPy cannot list a MATLAB string or table, so list each variable separately
            for variable, shape, matlab_class in whosmat(stream):
                if len(shape) == 2 and min(shape) > 1 and matlab_class not in ("cell", "struct", "char", "object"):
                    matrices[variable] = shape, stream
    variable = _select_member(file_name, member_name, "numeric matrix", list(matrices))
    shape, stream = matrices[variable]
    _check_array_size(shape, file_name)
    array = loadmat(stream, variable_names=[variable], spmatrix=False)[variable]
    return _convert_array(file_name, array.toarray() if hasattr(array, "toarray") else array)


def _read_npy(file: IO[bytes], file_name: str) -> Sheet:
    formats = np.lib.format
    read_header = formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise MdabenchError(
            f"{file_name} contains pickled objects, which are never loaded. Save a numeric or string array."
        )
    if len(shape) != 2 or dtype.kind not in "biufU":
        raise MdabenchError(
            f"{file_name} has dtype {dtype} and shape {shape}, expected a 2-D array of real numbers or strings."
        )
    _check_array_size(shape, file_name)
    file.seek(0)
    return _convert_array(file_name, np.load(file, allow_pickle=False))


def _read_sparse(file: IO[bytes], file_name: str) -> Sheet:
    from scipy.sparse import load_npz

    file.seek(0)
    matrix = load_npz(file)
    check_size(matrix.shape[0], matrix.shape[1], file_name)
    return _convert_array(file_name, matrix.toarray())


def _check_array_size(shape: tuple[int, ...], file_name: str) -> None:
    if shape[1] > MAX_NUMERIC_LIST_WIDTH:  # a narrow array may be a list of pairs, of any length
        check_size(shape[0], shape[1], file_name)


def _select_member(file_name: str, requested: str | None, kind: str, member_names: list[str]) -> str:
    if requested is not None and requested not in member_names:
        raise unknown_name(f"{kind} of {file_name}:", requested, member_names)
    if not member_names:
        raise MdabenchError(f"{file_name} contains no non-empty {kind}.")
    if requested is None and len(member_names) > 1:
        raise MdabenchError(
            f"{file_name} contains {', '.join(member_names)}. Select one, as in {file_name}:{member_names[0]}."
        )
    return requested or member_names[0]


def _convert_array(file_name: str, array: NDArray[Any]) -> Sheet:
    if array.dtype.kind == "c":
        raise MdabenchError(f"{file_name} has dtype {array.dtype}, expected real numbers. Save the real part.")
    table = _convert_values(file_name, array)
    return table if array.dtype.kind == "U" else Sheet(table.name, table.rows, table.height, array)


def _convert_values(file_name: str, values: Any) -> Sheet:
    def format_cell(value: object) -> str:
        return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)

    return Sheet(
        file_name,
        lambda: strip_rows((row_number, [*map(format_cell, cells)]) for row_number, cells in enumerate(values, 1)),
        len(values),
    )
