#include "analysis/findings/rules.h"

#include "analysis/findings/argument_rules.h"
#include "analysis/findings/bad_parameter.h"
#include "analysis/findings/console_rules.h"
#include "analysis/findings/known_issues.h"
#include "analysis/findings/log_rules.h"
#include "analysis/findings/machine_rules.h"
#include "analysis/findings/rank_rules.h"
#include "analysis/findings/recorded_rules.h"
#include "analysis/findings/size_limits.h"
#include "model/job/not_a_log.h"

const Rule rules[] = {
    {"tensor-too-large", SEVERITY_ERROR, NO_CLUE, check_tensor_too_large,
     .advice = {"Split the batch, or a filter's output channels, so that each tensor stays under "
                "2^31 elements.",
                .pytorch = "Run the layer on parts of the batch, as in `torch.cat([layer(part) for "
                           "part in x.chunk(2)])`, so that each tensor stays under 2^31 elements; "
                           "or run it inside " PYTORCH_WITHOUT_CUDNN "."}},
    {"size-limit", SEVERITY_ERROR, NO_CLUE, .of_subject = check_size_limit},
    {"bad-parameter", SEVERITY_ERROR, NO_CLUE, check_bad_parameter,
     .advice = {.general = "Correct the value where the program sets up this layer."}},
    {"shape-mismatch", SEVERITY_ERROR, NO_CLUE, check_shape_mismatch, .may_follow = "bad-parameter",
     .advice = {"Take the output's shape from cudnnGetConvolutionNdForwardOutputDim, and check the "
                "group count.",
                .pytorch = "Print `x.shape` and `layer.weight.shape` before the layer, and check "
                           "its `groups`, `padding` and `output_padding`.",
                .jax = "Check the shapes, `dimension_numbers` and `feature_group_count` that the "
                       "convolution is given.",
                .tensorflow =
                    "Check the input's shape against the layer's `data_format` and `groups`."}},
    {"misaligned-pointer", SEVERITY_ERROR, NO_CLUE, check_misaligned_pointer,
     check_misaligned_batch_norm,
     .advice =
         {"Align every buffer to 16 bytes. A view into a larger tensor has to be copied first.",
          .pytorch = "The tensor is probably a slice of a larger one. Pass `tensor.clone()`, so "
                     "that `tensor.data_ptr() % 16` is 0."}},
    {"null-pointer", SEVERITY_ERROR, NO_CLUE, check_null_pointer,
     .may_follow = "earlier-cuda-error|kernel-fault|out-of-memory",
     .advice =
         {"Check the status of every allocation and of cudnnCreate; one of them probably failed.",
          .pytorch = "Check that no input or parameter is empty, on the meta device or freed: "
                     "`tensor.data_ptr()` must not be 0.",
          .jax = "An allocation probably failed. Look for an earlier error on the console, and set "
                 "XLA_PYTHON_CLIENT_PREALLOCATE=false.",
          .tensorflow = "An allocation probably failed. Look for an earlier error on the console, "
                        "and set TF_FORCE_GPU_ALLOW_GROWTH=true."}},
    {"library-load", SEVERITY_ERROR, CLUE_LOADER, check_library_load,
     .may_follow = "runtime-compiler|mixed-versions",
     .clue_message = "A part of cuDNN, or a library that it needs, could not be loaded.",
     .advice = {"Keep all libcudnn_* files of one version in one folder, and put no other cuDNN on "
                "LD_LIBRARY_PATH. LD_DEBUG=libs shows which are found.",
                .pytorch = "PyTorch's wheels bring their own cuDNN, and another one on "
                           "LD_LIBRARY_PATH gets mixed with it. Run with LD_LIBRARY_PATH unset; "
                           "`torch.backends.cudnn.version()` shows which is loaded.",
                .jax = "Run with LD_LIBRARY_PATH unset, after `pip install -U \"jax[cuda12]\"` or "
                       "`\"jax[cuda13]\"`, which brings a whole cuDNN.",
                .tensorflow = "Run with no other cuDNN on LD_LIBRARY_PATH, after `pip install "
                              "\"tensorflow[and-cuda]\"`, which brings a whole cuDNN.",
                .windows = "Keep all cudnn*64_*.dll files of one version in one folder, and put "
                           "that folder on PATH before any other cuDNN; `where cudnn*.dll` shows "
                           "which are found. cuDNN 8 also needs zlibwapi.dll."}},
    {"runtime-compiler", SEVERITY_ERROR, CLUE_COMPILER, check_runtime_compiler,
     .clue_message = "NVRTC, which compiles cuDNN's fused kernels, is missing or failed.",
     .advice = {"Install the libnvrtc and libnvrtc-builtins of the CUDA version that cuDNN was "
                "built for, and a driver that supports that version.",
                .pytorch =
                    "Reinstall the nvidia-cuda-nvrtc package that matches `torch.version.cuda`, "
                    "and run with LD_LIBRARY_PATH unset. For attention, " PYTORCH_OTHER_ATTENTION
                    " avoids the compiler.",
                .windows = "Put the folder with nvrtc64_*.dll and nvrtc-builtins64_*.dll on PATH. "
                           "They have to be of the CUDA version that cuDNN was built for."}},
    {"unsupported-gpu", SEVERITY_ERROR, CLUE_GPU, check_unsupported_gpu,
     .clue_message = "The GPU or its driver does not suit this build.",
     .advice = {"Look the GPU and driver up in this version's support matrix, and check that "
                "nvidia-smi works there.",
                .pytorch =
                    "Compare `torch.cuda.get_device_capability()` with "
                    "`torch.cuda.get_arch_list()`, and install a PyTorch that was built for this "
                    "GPU and driver. `torch.backends.cudnn.enabled = False` does without cuDNN."}},
    {"earlier-cuda-error", SEVERITY_ERROR, CLUE_FAULT, check_earlier_cuda_error,
     .is_about_fault = true,
     .clue_message = "A kernel fault broke the CUDA context, after which every call fails.",
     .advice = {"Run with CUDA_LAUNCH_BLOCKING=1, or under compute-sanitizer, to see which kernel "
                "faults.",
                .pytorch =
                    "Run with CUDA_LAUNCH_BLOCKING=1, so that Python's traceback ends at the "
                    "operation that faults. An index or a label out of range is a common cause."}},
    {"out-of-memory", SEVERITY_ERROR, CLUE_MEMORY, check_out_of_memory,
     .may_follow = "earlier-cuda-error|kernel-fault",
     .clue_message = "The device ran out of memory.",
     .advice =
         {"Watch nvidia-smi at the failure; lower the batch size, or the share that the "
          "framework's allocator keeps. replay --free-memory search tries a full device.",
          .pytorch = "Lower the batch size, or leave room for cuDNN with "
                     "`torch.cuda.set_per_process_memory_fraction(0.9)`. replay --free-memory "
                     "search tries a full device.",
          .jax = "Lower the batch size, or leave room for cuDNN with "
                 "XLA_PYTHON_CLIENT_MEM_FRACTION=0.6 or XLA_PYTHON_CLIENT_PREALLOCATE=false. "
                 "replay --free-memory search tries a full device.",
          .tensorflow =
              "Lower the batch size, or leave room for cuDNN with TF_FORCE_GPU_ALLOW_GROWTH=true. "
              "replay --free-memory search tries a full device."}},
    {"half-compute-type", SEVERITY_ERROR, NO_CLUE, check_half_compute_refused,
     check_half_compute_type,
     .advice = {"Set the compute type to CUDNN_DATA_FLOAT; the tensors can stay half.",
                .tensorflow = "Set TF_FP16_CONV_USE_FP32_COMPUTE=1, which is the default; the "
                              "tensors can stay half.",
                .jax = "Set TF_FP16_CONV_USE_FP32_COMPUTE=1, which is XLA's default; the arrays "
                       "can stay half.",
                .pytorch = "Run the layer in float, as in `layer.float()(x.float())`, and outside "
                           "`torch.autocast`."}},
    {"workspace-too-small", SEVERITY_ERROR, NO_CLUE, check_workspace_too_small,
     .advice =
         {.general =
              "Ask for the size with the same descriptors, algorithm and math type. A replay "
              "tells how much its cuDNN needs.",
          .pytorch = "PyTorch sizes the workspace itself, so report this as a bug. Until it is "
                     "fixed, run the layer inside " PYTORCH_WITHOUT_CUDNN ".",
          .jax = "XLA sizes the workspace when it compiles. If the program was compiled for "
                 "another GPU or cuDNN, compile it here, with JAX_ENABLE_COMPILATION_CACHE=false.",
          .tensorflow =
              "TensorFlow sizes the workspace itself, so report this as a bug. Until it is fixed, "
              "TF_CUDNN_WORKSPACE_LIMIT_IN_MB=0 keeps convolutions to algorithms that need none."}},
    {"unsupported-algorithm", SEVERITY_ERROR, NO_CLUE, check_unsupported_algorithm,
     .may_follow = "half-compute-type|tensor-too-large",
     .advice =
         {"Take an algorithm that cudnnGet*Algorithm_v7 or cudnnFind* returns with success.",
          .pytorch = "Set `torch.backends.cudnn.benchmark = True`, so that PyTorch tries the "
                     "algorithms first, and leave TORCH_CUDNN_V8_API_DISABLED unset.",
          .jax = "Leave --xla_gpu_autotune_level out of XLA_FLAGS, so that XLA tries the "
                 "algorithms first.",
          .tensorflow =
              "Leave TF_CUDNN_USE_AUTOTUNE unset, so that TensorFlow tries the algorithms first."}},
    {"frontend-refusal", SEVERITY_ERROR, NO_CLUE, check_frontend_refusal,
     .advice = {"Change what the reason names. Many of these checks depend on the GPU and on the "
                "versions of cuDNN and of the frontend.",
                .pytorch = "Change what the reason names. For attention, " PYTORCH_OTHER_ATTENTION
                           " selects another implementation."}},
    {"no-engine", SEVERITY_ERROR, CLUE_NO_ENGINE, check_no_engine, check_last_search,
     .may_follow = "tensor-too-large|size-limit|library-load|runtime-compiler|unsupported-gpu|"
                   "earlier-cuda-error|out-of-memory|half-compute-type|usual-causes",
     .clue_message = "The framework found no engine or algorithm that it could run.",
     .advice = {"Try channels-last layout, channels in multiples of 8, a smaller fusion or a newer "
                "cuDNN. A full device has the same effect.",
                .pytorch = "For a convolution, try `model.to(memory_format=torch.channels_last)`, "
                           "or run the layer inside " PYTORCH_WITHOUT_CUDNN
                           ". For attention, call " PYTORCH_OTHER_ATTENTION
                           ". A full device has the same effect.",
                .jax = "Leave room for cuDNN with XLA_PYTHON_CLIENT_MEM_FRACTION=0.6, or set "
                       "XLA_FLAGS=--xla_gpu_strict_conv_algorithm_picker=false. For attention, "
                       "set " JAX_OTHER_ATTENTION ".",
                .tensorflow = "Leave room for cuDNN with TF_FORCE_GPU_ALLOW_GROWTH=true, and try "
                              "`data_format=\"channels_last\"` or a newer cuDNN."}},
    {"overlapping-buffers", SEVERITY_ERROR, NO_CLUE, NULL, check_overlapping_buffers,
     .advice =
         {.general =
              "Compare each allocation's size with its descriptor; compute-sanitizer shows the "
              "stray access."}},
    {"known-issue", SEVERITY_ERROR, NO_CLUE, check_known_failure, .of_log = check_known_risk},
    {"kernel-fault", SEVERITY_ERROR, NO_CLUE, check_kernel_fault, .is_about_fault = true,
     .advice = {.general =
                    "Replay the log. If the fault does not come back, it may depend on the data. A "
                    "recording with --tensors has the lengths, offsets and labels."}},
    {"worked-before", SEVERITY_ERROR, NO_CLUE, check_worked_before,
     .may_follow = "earlier-cuda-error|out-of-memory",
     .advice =
         {"Look at what ran in between: a fault in another kernel (CUDA_LAUNCH_BLOCKING=1), free "
          "memory, the hardware (dmesg).",
          .windows =
              "Look at what ran in between: a fault in another kernel (CUDA_LAUNCH_BLOCKING=1), "
              "free memory, a reset of the display driver (nvlddmkm in the Event Viewer)."}},
    {"mixed-versions", SEVERITY_ERROR, CLUE_VERSIONS, check_version_mismatch, check_mixed_versions,
     .clue_message = "The program was built for another cuDNN than the one that it loaded.",
     .advice = {"Leave one cuDNN on each library path, and the same on every machine.",
                .pytorch =
                    "Run with LD_LIBRARY_PATH unset, so that PyTorch loads its own cuDNN, and "
                    "check that `torch.backends.cudnn.version()` is the same on every machine.",
                .windows = "Leave the DLLs of only one cuDNN on PATH; `where cudnn*.dll` shows "
                           "which are found."}},
    {"usual-causes", SEVERITY_ERROR, NO_CLUE, .of_log = check_usual_causes, .is_last_resort = true},
    {"engines-disagree", SEVERITY_WARNING, NO_CLUE, NULL, check_engines_disagree,
     .advice = {.general = "replay --sweep --check compares every engine with a reference."}},
    {"rank-stopped", SEVERITY_WARNING, NO_CLUE, NULL, check_rank_stopped,
     .advice =
         {.general =
              "Read that rank's own console output, and dmesg on its machine. When one rank dies "
              "or hangs, the others wait for it and fail later, often with a timeout in NCCL.",
          .windows = "Read that rank's own console output, and the Event Viewer on its machine. "
                     "When one rank dies or hangs, the others wait for it and fail later."}},
    {"planning-time", SEVERITY_WARNING, NO_CLUE, .of_log = check_planning_time},
    {"no-arguments-logged", SEVERITY_WARNING, NO_CLUE, NULL, check_no_arguments,
     .advice = {.general = "To get them, " HOW_TO_LOG}},
    {"cudnn-switched-off", SEVERITY_NOTE, NO_CLUE, NULL, check_switched_off,
     .advice = {.general = "An error that also comes without cuDNN has its cause elsewhere."}},
    {"harmless-message", SEVERITY_NOTE, NO_CLUE, NULL, check_harmless_message,
     .advice = {.general = "If the program failed, look for another error further down."}},
    {"non-deterministic", SEVERITY_NOTE, NO_CLUE, NULL, check_nondeterministic,
     .advice = {"For equal bits, skip the engines that have the note NONDETERMINISTIC, and "
                "BWD_DATA_ALGO_0, BWD_FILTER_ALGO_0 and BWD_FILTER_ALGO_3.",
                .pytorch = "For equal bits, call `torch.use_deterministic_algorithms(True)` and "
                           "set `torch.backends.cudnn.benchmark = False`.",
                .jax = "For equal bits, set XLA_FLAGS=--xla_gpu_deterministic_ops=true.",
                .tensorflow =
                    "For equal bits, call `tf.config.experimental.enable_op_determinism()`."}},
    {"half-without-tensor-cores", SEVERITY_NOTE, NO_CLUE, NULL, check_half_without_tensor_cores,
     .advice =
         {"Use channels-last layout and channels in multiples of 8; before cuDNN 8, set "
          "CUDNN_TENSOR_OP_MATH.",
          .pytorch =
              "Use `model.to(memory_format=torch.channels_last)`, and channels in multiples of 8.",
          .jax = "Use channels in multiples of 8.",
          .tensorflow = "Use `data_format=\"channels_last\"`, and channels in multiples of 8."}},
    {"changing-shapes", SEVERITY_NOTE, NO_CLUE, NULL, check_changing_shapes,
     .advice =
         {"Pad the inputs to a few sizes, and leave autotuning off.",
          .pytorch =
              "Pad the inputs to a few sizes, and set `torch.backends.cudnn.benchmark = False`.",
          .jax = "Pad the inputs to a few sizes, since `jax.jit` compiles and autotunes for each.",
          .tensorflow = "Pad the inputs to a few sizes, or set TF_CUDNN_USE_AUTOTUNE=0."}},
    {"piling-up", SEVERITY_NOTE, NO_CLUE, NULL, check_piling_up,
     .advice = {.general = "Destroy them, or make them once and keep them.",
                .pytorch = "Run the model on a few lasting threads, as with "
                           "`concurrent.futures.ThreadPoolExecutor`, because PyTorch keeps a "
                           "handle and plans for each thread."}},
};

const size_t rule_count = COUNT_OF(rules);
