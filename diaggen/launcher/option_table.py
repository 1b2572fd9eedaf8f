"""Every compiler option that means something to `diaggen cc`. Any other is passed on unread."""

from __future__ import annotations

from enum import Enum, Flag, auto


class Role(Enum):
    INPUT = auto()  # no option: a source, an object or a library
    OUTPUT = auto()
    LANGUAGE = auto()
    OPTIONS_FILE = auto()
    CARRIER = auto()  # holds options for another tool, which may be in this table too
    OTHER = auto()
    TOO_HARD = auto()  # finds headers by a way that cannot be led to their copies

    # Where the compiler stops:
    NO_CODE = auto()
    OBJECT = auto()
    ASSEMBLY = auto()
    DEVICE_MODULE = auto()
    LIBRARY_LINK = auto()  # or any other link that makes no program

    # Headers. The folders are in the order in which they are searched:
    QUOTE_FOLDER = auto()
    FOLDER = auto()
    LATE_FOLDER = auto()
    FORCED_HEADER = auto()
    PRECOMPILED_HEADER = auto()
    DEFINE = auto()
    DEPENDENCIES = auto()
    DEPFILE = auto()
    HIDES_HEADERS = auto()  # from the preprocessor's output

    # Fortran:
    MODULE_FOLDER = auto()
    FREE_FORM = auto()
    FIXED_FORM = auto()
    PREPROCESS = auto()
    DO_NOT_PREPROCESS = auto()
    STANDARD = auto()
    SIMD_DIRECTIVES = auto()

    TARGET = auto()  # an object that is to be joined to this one needs it too
    OFFLOADING = auto()  # and so does one with code for a device
    ARCHITECTURE = auto()  # of the GPU
    NVCC_ONLY = auto()  # and of no use to an emulation
    RELOCATABLE = auto()
    LINK_TIME_CODE = auto()
    LIBRARY = auto()
    LIBRARY_FOLDER = auto()


class Takes(Flag):
    """How an option's value may be given."""

    NOTHING = 0
    NEXT = auto()  # -o file
    JOINED = auto()  # -ofile
    EQUALS = auto()  # --output=file


_SHORT, _LONG = Takes.NEXT | Takes.JOINED, Takes.NEXT | Takes.EQUALS
_ROWS = (
    (Role.OUTPUT, _SHORT | _LONG, "-o"),
    (Role.OUTPUT, _LONG, "--output --output-file"),
    (Role.LANGUAGE, _SHORT | _LONG, "-x"),
    (Role.LANGUAGE, _LONG, "--x --language"),
    (Role.OPTIONS_FILE, _LONG, "-optf --options-file"),
    (Role.CARRIER, _LONG, "-Xcompiler --compiler-options"),
    (Role.CARRIER, Takes.NEXT, "-Xpreprocessor -Xclang"),
    (Role.CARRIER, Takes.JOINED, "-Wp,"),
    (Role.OTHER, _LONG, "-Xlinker -Xassembler -Xflang -mllvm --param"),
    (Role.OTHER, _LONG, "--linker-options -odir -dumpdir"),
    (Role.OTHER, _SHORT, "-U -T -isysroot -fintrinsic-modules-path"),
    (Role.OTHER, Takes.NOTHING, "-link -lto -ldir -openmp -optix-ir -xHost -xhost"),
    (Role.TOO_HARD, _SHORT, "-iwithprefix -iwithprefixbefore -iwithsysroot -ivfsoverlay"),
    (Role.TOO_HARD, Takes.NOTHING, "-I- -fmodules -fmodules-ts"),
    (Role.NO_CODE, Takes.NOTHING, "-E -M -MM --preprocess -fsyntax-only -### -dryrun --dryrun"),
    (Role.NO_CODE, Takes.NOTHING, "--dependencies --user-dependencies --generate-dependencies"),
    (Role.NO_CODE, Takes.NOTHING, "--generate-nonsystem-dependencies"),
    (Role.OBJECT, Takes.NOTHING, "-c --compile -dw --device-w"),
    (Role.ASSEMBLY, Takes.NOTHING, "-S --assemble -cuda --cuda"),
    (Role.DEVICE_MODULE, Takes.NOTHING, "-ptx --ptx -cubin --cubin -fatbin --fatbin"),
    (Role.LIBRARY_LINK, Takes.NOTHING, "-shared --shared -r -lib --lib -dlink --device-link"),
    (Role.QUOTE_FOLDER, _SHORT, "-iquote"),
    (Role.FOLDER, _SHORT | _LONG, "-I"),
    (Role.FOLDER, _LONG, "--include-directory --include-path"),
    (Role.LATE_FOLDER, _SHORT | _LONG, "-isystem -idirafter -cxx-isystem"),
    (Role.LATE_FOLDER, _LONG, "--system-include --include-directory-after"),
    (Role.FORCED_HEADER, _SHORT | _LONG, "-include -imacros"),
    (Role.FORCED_HEADER, _LONG, "--include --pre-include --imacros"),
    (Role.PRECOMPILED_HEADER, Takes.NEXT, "-include-pch"),
    (Role.DEFINE, _SHORT | _LONG, "-D"),
    (Role.DEFINE, _LONG, "--define-macro"),
    (Role.DEPENDENCIES, Takes.NOTHING, "-MD -MMD -MP -MG --write-dependencies"),
    (Role.DEPENDENCIES, Takes.NOTHING, "--write-user-dependencies"),
    (Role.DEPENDENCIES, Takes.NOTHING, "--generate-dependency-targets"),
    (Role.DEPENDENCIES, Takes.NOTHING, "--generate-dependencies-with-compile"),
    (Role.DEPENDENCIES, Takes.NOTHING, "--generate-nonsystem-dependencies-with-compile"),
    (Role.DEPENDENCIES, _SHORT | _LONG, "-MT -MQ"),
    (Role.DEPENDENCIES, _LONG, "--dependency-target-name"),
    (Role.DEPFILE, _SHORT | _LONG, "-MF -MJ"),
    (Role.DEPFILE, _LONG, "--dependency-output -dependency-file"),
    (Role.HIDES_HEADERS, Takes.NOTHING, "-P -fpch-preprocess"),
    (Role.MODULE_FOLDER, _SHORT, "-J"),
    (Role.MODULE_FOLDER, Takes.NEXT, "-module -module-dir"),
    (Role.FREE_FORM, Takes.NOTHING, "-ffree-form -free -Mfree"),
    (Role.FIXED_FORM, Takes.NOTHING, "-ffixed-form -fixed -Mfixed"),
    (Role.PREPROCESS, Takes.NOTHING, "-cpp -fpp -Mpreprocess"),
    (Role.DO_NOT_PREPROCESS, Takes.NOTHING, "-nocpp -nofpp -fpreprocessed"),
    (Role.STANDARD, _LONG, "-std --std"),
    (Role.SIMD_DIRECTIVES, Takes.NOTHING, "-fopenmp-simd -qopenmp-simd"),
    (Role.TARGET, _LONG, "-target --target --sysroot"),
    (Role.TARGET, Takes.EQUALS, "-mabi"),
    (Role.TARGET, Takes.NOTHING, "-m32 -m64 -mbig-endian -mlittle-endian"),
    (Role.TARGET, _SHORT, "-B"),
    (
        Role.OFFLOADING,
        Takes.EQUALS,
        "-fopenacc -fopenmp -foffload -foffload-options -fopenmp-targets",
    ),
    (
        Role.OFFLOADING,
        Takes.EQUALS,
        "--offload-arch -acc -mp -gpu -ta -fiopenmp -qopenmp -hacc -homp",
    ),
    (Role.ARCHITECTURE, _LONG, "-arch --gpu-architecture -gencode --generate-code"),
    (Role.NVCC_ONLY, _LONG, "-code --gpu-code -Xptxas --ptxas-options -Xnvlink -Xcudafe"),
    (Role.NVCC_ONLY, _LONG, "-ccbin --compiler-bindir --keep-dir -cudart --cudart --threads"),
    (Role.NVCC_ONLY, _LONG, "-maxrregcount --maxrregcount -default-stream --default-stream"),
    (Role.NVCC_ONLY, _LONG, "-diag-suppress --diag-suppress --ftz --prec-div --prec-sqrt --fmad"),
    (Role.NVCC_ONLY, Takes.EQUALS, "-ftz -prec-div -prec-sqrt -fmad"),  # Intel's take no value
    (Role.NVCC_ONLY, Takes.NOTHING, "-G --device-debug -lineinfo --generate-line-info"),
    (Role.NVCC_ONLY, Takes.NOTHING, "-use_fast_math --use_fast_math -res-usage --resource-usage"),
    (Role.NVCC_ONLY, Takes.NOTHING, "-expt-relaxed-constexpr --expt-relaxed-constexpr"),
    (Role.NVCC_ONLY, Takes.NOTHING, "-expt-extended-lambda --expt-extended-lambda"),
    (Role.NVCC_ONLY, Takes.NOTHING, "-extended-lambda --extended-lambda"),
    (
        Role.NVCC_ONLY,
        Takes.NOTHING,
        "-Wno-deprecated-gpu-targets -forward-unknown-to-host-compiler",
    ),
    (Role.RELOCATABLE, _LONG, "-rdc --relocatable-device-code"),
    (Role.LINK_TIME_CODE, Takes.EQUALS, "-flto"),
    (Role.LIBRARY, _SHORT | _LONG, "-l"),
    (Role.LIBRARY_FOLDER, _SHORT | _LONG, "-L"),
)
OPTIONS = {name: (role, takes) for role, takes, names in _ROWS for name in names.split()}
# Those that are short for several others:
ABBREVIATIONS = {"-dc": ["-rdc=true", "-c"], "--device-c": ["-rdc=true", "-c"]}
FOLDER_ROLES = (Role.QUOTE_FOLDER, Role.FOLDER, Role.LATE_FOLDER)
DEPENDENCY_ROLES = (Role.DEPENDENCIES, Role.DEPFILE)
FOLDER_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
