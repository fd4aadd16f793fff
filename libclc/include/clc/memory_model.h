// The orders and scopes of OpenCL C 2.0's memory model.

#if __CLC_VERSION >= 200

typedef enum memory_order {
  memory_order_relaxed = __ATOMIC_RELAXED,
  memory_order_acquire = __ATOMIC_ACQUIRE,
  memory_order_release = __ATOMIC_RELEASE,
  memory_order_acq_rel = __ATOMIC_ACQ_REL,
#if defined(__opencl_c_atomic_order_seq_cst) || defined(CLC_LIBRARY)
  memory_order_seq_cst = __ATOMIC_SEQ_CST,
#endif
} memory_order;

typedef enum memory_scope {
  memory_scope_work_item = __OPENCL_MEMORY_SCOPE_WORK_ITEM,
  memory_scope_work_group = __OPENCL_MEMORY_SCOPE_WORK_GROUP,
#if defined(__opencl_c_atomic_scope_device) || defined(CLC_LIBRARY)
  memory_scope_device = __OPENCL_MEMORY_SCOPE_DEVICE,
#endif
#if defined(__opencl_c_atomic_scope_all_devices) || defined(CLC_LIBRARY)
  memory_scope_all_svm_devices = __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES,
  memory_scope_all_devices = memory_scope_all_svm_devices,
#endif
#if defined(__opencl_subgroup_builtins) || defined(CLC_LIBRARY)
  memory_scope_sub_group = __OPENCL_MEMORY_SCOPE_SUB_GROUP,
#endif
} memory_scope;

#define ATOMIC_VAR_INIT(value) (value)
#define ATOMIC_FLAG_INIT 0

#endif
